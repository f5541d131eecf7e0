// The envelope of all that npuctl prints as JSON.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace npu::cli {

using Json = nlohmann::ordered_json;

inline std::string document(const Json& fields) {
    Json whole = {{"version", 1}};
    whole.update(fields);
    return whole.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace npu::cli
