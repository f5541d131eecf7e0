// All that the plugin has found out about one ggml. A process may hold two, as when Python loads llama.cpp and
// whisper.cpp, so none of this is global.
#pragma once

#include "frontends/ggml/abi/library.h"
#include "frontends/ggml/abi/structs.h"
#include "frontends/ggml/abi/tables.h"
#include "frontends/ggml/abi/vocabulary.h"

namespace npu::ggml {

struct Host {
    /// Throws if anything can't be confirmed. The order matters: the probe of the tables passes tensors.
    explicit Host(const Library& ggml)
        : library(ggml),
          structs(confirm_structs(ggml)),
          vocabulary(ggml),
          tables(probe_tables(ggml)),
          bytes_of(ggml.get<size_t(const Tensor*)>("ggml_nbytes")),
          usage_of(ggml.get<int32_t(void*)>("ggml_backend_buffer_get_usage")),
          is_in_host_memory(ggml.get<bool(void*)>("ggml_backend_buffer_is_host")),
          type_of(ggml.get<void*(void*)>("ggml_backend_buffer_get_type")),
          is_split_type(ggml.find<bool(void*)>("ggml_backend_buft_is_meta")) {}

    Library library;
    Structs structs;
    Vocabulary vocabulary;
    Tables tables;
    size_t (*bytes_of)(const Tensor*);
    int32_t (*usage_of)(void* buffer);
    bool (*is_in_host_memory)(void* buffer);
    void* (*type_of)(void* buffer);
    bool (*is_split_type)(void* type);  // null where there is no tensor split
};

}  // namespace npu::ggml
