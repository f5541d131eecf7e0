// Makes buffers, streams and jobs, within a file's quotas.
#include "targets/ethosu/driver/objects.h"

#include <fcntl.h>

#include <cerrno>

#include "program/sizes.h"
#include "runtime/system.h"
#include "runtime/text.h"

namespace npu::ethosu::driver {
namespace {

/// A size that whole pages cannot hold is past any quota already.
uint64_t in_whole_pages(uint64_t size) {
    return size > UINT64_MAX - page_bytes() ? size : round_up(size, page_bytes());
}

Descriptor make_sealed_file(uint64_t size) {
    Descriptor file(memfd_create("ethosu-buffer", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file.is_open() || ftruncate(file.number(), static_cast<off_t>(size)) != 0 ||
        fcntl(file.number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
        const char* cure = errno == EMFILE ? "; each buffer takes a file descriptor, so raise `ulimit -n`" : "";
        throw Denial(ENOMEM, "cannot make a buffer of {} bytes: {}{}", size, last_system_error(), cure);
    }
    return file;
}

Footprint validate_or_deny(ConstBytes stream, const Chip& chip) {
    try {
        return validate(stream, chip);
    } catch (const Refusal& refusal) {
        throw Denial(EINVAL, "{}", refusal.what());
    }
}

}  // namespace

Charge::Charge(std::shared_ptr<Quota> quota, uint64_t amount) : quota_(std::move(quota)), amount_(amount) {
    uint64_t used = quota_->used;
    do {
        if (amount > quota_->limit - used) {
            throw Denial(quota_->code, "a file may hold {} {}, and this one has {} and asks for {} more", quota_->limit,
                         quota_->unit, used, amount);
        }
    } while (!quota_->used.compare_exchange_weak(used, used + amount));
}

Buffer::Buffer(const std::shared_ptr<Quotas>& quotas, uint64_t size, bool may_be_mapped)
    : handle_charge({quotas, &quotas->handles}, 1),
      buffer_charge({quotas, &quotas->buffers}, 1),
      memory_charge({quotas, &quotas->bytes}, in_whole_pages(size)),
      file(make_sealed_file(in_whole_pages(size))),
      memory(in_whole_pages(size), MAP_SHARED, file.number()),
      is_mappable(may_be_mapped) {
    if (memory.bytes().empty()) {
        throw Denial(ENOMEM, "cannot map a buffer of {} bytes: {}", size, last_system_error());
    }
}

Commands::Commands(const std::shared_ptr<Quotas>& quotas, ConstBytes stream, const Chip& chip)
    : handle_charge({quotas, &quotas->handles}, 1),
      memory_charge({quotas, &quotas->bytes}, in_whole_pages(stream.size())),
      bytes(stream.begin(), stream.end()),
      footprint(validate_or_deny(bytes, chip)) {}

Job::Job(const std::shared_ptr<Quotas>& quotas, std::shared_ptr<const Commands> stream, Buffers regions)
    : charge({quotas, &quotas->jobs}, 1), commands(std::move(stream)), buffers(std::move(regions)) {}

}  // namespace npu::ethosu::driver
