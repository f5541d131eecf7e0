#include "targets/ethosu/stream/listing.h"

#include "targets/ethosu/stream/dialect.h"
#include "targets/ethosu/stream/reader.h"

namespace npu::ethosu {

std::vector<ListedCommand> list_commands(ConstBytes stream, const Chip& chip) {
    const Dialect& dialect = Dialect::of(chip);
    std::vector<ListedCommand> listing;
    for (uint64_t offset = 0; offset + kWordBytes <= stream.size();) {
        const Command command = read_command(stream, offset);
        listing.push_back({offset, dialect.name(command.code), command.parameter, std::nullopt});
        if (has_payload(command.code) && !command.is_cut) {
            listing.back().payload = command.payload;
        }
        offset += command.bytes();
    }
    return listing;
}

}  // namespace npu::ethosu
