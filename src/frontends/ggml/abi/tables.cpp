// Calls each of the host's wrappers on a made-up object.
#include "frontends/ggml/abi/tables.h"

#include <algorithm>
#include <set>
#include <utility>

#include "frontends/ggml/abi/structs.h"
#include "runtime/error.h"

namespace npu::ggml {
namespace {

constexpr size_t kNone = kObjectWords;
thread_local size_t called_slot = kNone;

/// The result passes for true, for a pointer that is not null, and for the size of the probe's tensor.
constexpr uintptr_t kThunkResult = 1;

template <size_t kSlot>
uintptr_t thunk() {
    called_slot = kSlot;
    return kThunkResult;
}

template <size_t... kSlots>
Words make_thunks(std::index_sequence<kSlots...> /*slots*/) {
    return {reinterpret_cast<void*>(thunk<kSlots>)...};
}

enum class Presence : uint8_t { Always, Sometimes };

/// Fills in one table.
class Probe {
public:
    Probe(const Library& library, const char* what, Table& table) : library_(library), what_(what), table_(table) {}

    void* object() { return thunks_.data(); }
    [[nodiscard]] const Words& thunks() const { return thunks_; }

    /// A wrapper that only some hosts have is skipped where it is missing.
    template <class... Arguments>
    void ask(std::string_view slot, Presence presence, const char* wrapper, Arguments... arguments) {
        if (presence == Presence::Sometimes && !library_.has(wrapper)) {
            return;
        }
        called_slot = kNone;
        library_.call<void>(wrapper, arguments...);
        // A wrapper may be older than its slot, and then does the work through another.
        const bool is_new = called_slot != kNone && taken_.insert(called_slot).second;
        require(is_new || presence == Presence::Sometimes);
        if (is_new) {
            table_.slots[slot] = called_slot;
        }
    }

    template <class... Arguments>
    void ask(std::string_view slot, const char* wrapper, Arguments... arguments) {
        ask(slot, Presence::Always, wrapper, arguments...);
    }

    /// `getter` returns the field after the table.
    void find_end(const char* getter) {
        table_.end =
            static_cast<size_t>(std::ranges::find(thunks_, library_.call<void*>(getter, object())) - thunks_.begin());
    }

    /// The table starts at word `first`, and has `unwrapped` slots that no wrapper calls.
    void confirm(size_t first, size_t unwrapped) const {
        require(table_.end + 2 <= kObjectWords && first + taken_.size() + unwrapped == table_.end &&
                *taken_.begin() >= first && *taken_.rbegin() < table_.end);
    }

    void require(bool holds) const {
        if (!holds) {
            throw Error("its {} table has an unknown layout", what_);
        }
    }

private:
    const Library& library_;
    const char* what_;
    Table& table_;
    Words thunks_ = make_thunks(std::make_index_sequence<kObjectWords>());
    std::set<size_t> taken_;
};

constexpr size_t kZero = 0;
constexpr size_t kOne = 1;
constexpr size_t kTwo = 2;
constexpr Presence kSometimes = Presence::Sometimes;

/// A tensor of one byte, which gets past the wrappers' assertions.
struct Specimen {
    explicit Specimen(void* buffer) {
        constexpr int32_t kI8 = 24;
        tensor.type = kI8;
        tensor.buffer = buffer;
        tensor.shape = {1, 1, 1, 1};
        tensor.stride = {1, 1, 1, 1};
        tensor.data = &byte;
    }

    Tensor tensor = {};
    char byte = 0;
};

void probe_registry(const Library& library, Table& table) {
    Probe probe(library, "registry", table);
    probe.ask("get_name", "ggml_backend_reg_name", probe.object());
    probe.ask("get_device_count", "ggml_backend_reg_dev_count", probe.object());
    probe.ask("get_device", "ggml_backend_reg_dev_get", probe.object(), kZero);
    probe.ask("get_proc_address", "ggml_backend_reg_get_proc_address", probe.object(), "");
    table.end = 1 + table.slots.size();  // it has no getter
    probe.confirm(1, 0);
}

void probe_device(const Library& library, Table& table) {
    Probe probe(library, "device", table);
    void* const device = probe.object();
    Specimen specimen(nullptr);
    size_t size = 0;
    Event event = {device, nullptr};
    // The wrapper clears the struct first, which shows its size.
    std::array<uint8_t, 8 * sizeof(DeviceProperties)> properties = {};
    properties.fill(1);
    probe.ask("get_name", "ggml_backend_dev_name", device);
    probe.ask("get_description", "ggml_backend_dev_description", device);
    probe.ask("get_memory", "ggml_backend_dev_memory", device, &size, &size);
    probe.ask("get_type", "ggml_backend_dev_type", device);
    probe.ask("get_props", "ggml_backend_dev_get_props", device, properties.data());
    probe.ask("init_backend", "ggml_backend_dev_init", device, "");
    probe.ask("get_buffer_type", "ggml_backend_dev_buffer_type", device);
    probe.ask("get_host_buffer_type", "ggml_backend_dev_host_buffer_type", device);
    probe.ask("buffer_from_host_ptr", "ggml_backend_dev_buffer_from_host_ptr", device, &size, kOne, kOne);
    probe.ask("supports_op", "ggml_backend_dev_supports_op", device, &specimen.tensor);
    probe.ask("supports_buft", "ggml_backend_dev_supports_buft", device, device);
    probe.ask("offload_op", "ggml_backend_dev_offload_op", device, &specimen.tensor);
    probe.ask("event_new", "ggml_backend_event_new", device);
    probe.ask("event_free", "ggml_backend_event_free", &event);
    probe.ask("event_synchronize", "ggml_backend_event_synchronize", &event);
    probe.find_end("ggml_backend_dev_backend_reg");
    probe.require(std::ranges::count(properties, 0) == sizeof(DeviceProperties));
    probe.confirm(0, 0);
}

void probe_buffer_type(const Library& library, Table& table) {
    Probe probe(library, "buffer type", table);
    void* const type = probe.object();
    Specimen specimen(nullptr);
    Tensor* tensor = &specimen.tensor;
    probe.ask("get_name", "ggml_backend_buft_name", type);
    probe.ask("alloc_buffer", "ggml_backend_buft_alloc_buffer", type, kOne);
    probe.ask("get_alignment", "ggml_backend_buft_get_alignment", type);
    probe.ask("get_max_size", "ggml_backend_buft_get_max_size", type);
    probe.ask("get_alloc_size", "ggml_backend_buft_get_alloc_size", type, tensor);
    probe.ask("is_host", "ggml_backend_buft_is_host", type);
    probe.ask("alloc_buffer_n", kSometimes, "ggml_backend_buft_alloc_buffer_n", type, &tensor, 0);
    probe.ask("get_alloc_size_n", kSometimes, "ggml_backend_buft_get_alloc_size_n", type, &tensor, 0);
    probe.find_end("ggml_backend_buft_get_device");
    probe.confirm(0, 0);
}

void probe_buffer(const Library& library, Table& table) {
    Probe probe(library, "buffer", table);
    Words type = probe.thunks();
    char context = 0;
    // The table is passed by value, in memory, where the host reads only as much of it as it knows.
    void* const buffer = library.call<void*>("ggml_backend_buffer_init", type.data(), probe.thunks(), &context, kOne);
    auto* const words = static_cast<void**>(buffer);
    while (table.end < kObjectWords && words[table.end] == probe.thunks()[table.end]) {
        ++table.end;
    }
    probe.require(words[table.end] == type.data() && words[table.end + 1] == &context);

    Specimen specimen(buffer);
    Specimen other(buffer);
    Tensor* tensor = &specimen.tensor;
    Tensor* other_tensor = &other.tensor;
    char* const data = &other.byte;
    probe.ask("get_base", "ggml_backend_buffer_get_base", buffer);
    probe.ask("init_tensor", "ggml_backend_buffer_init_tensor", buffer, tensor);
    probe.ask("memset_tensor", "ggml_backend_tensor_memset", tensor, uint8_t{0}, kZero, kOne);
    probe.ask("set_tensor", "ggml_backend_tensor_set", tensor, data, kZero, kOne);
    probe.ask("get_tensor", "ggml_backend_tensor_get", tensor, data, kZero, kOne);
    probe.ask("cpy_tensor", "ggml_backend_buffer_copy_tensor", other_tensor, tensor);
    probe.ask("clear", "ggml_backend_buffer_clear", buffer, uint8_t{0});
    probe.ask("reset", "ggml_backend_buffer_reset", buffer);
    probe.ask("set_tensor_2d", kSometimes, "ggml_backend_tensor_set_2d", tensor, data, kZero, kOne, kTwo, kZero, kZero);
    probe.ask("get_tensor_2d", kSometimes, "ggml_backend_tensor_get_2d", tensor, data, kZero, kOne, kTwo, kZero, kZero);
    probe.ask("set_tensor_n", kSometimes, "ggml_backend_tensor_set_n", &tensor, data, &kZero, &kOne, &kZero, kOne);
    probe.ask("get_tensor_n", kSometimes, "ggml_backend_tensor_get_n", &tensor, data, &kZero, &kOne, &kZero, kOne);
    probe.ask("cpy_tensor_n", kSometimes, "ggml_backend_tensor_copy_n", &other_tensor, &tensor, kOne);
    probe.ask("free_buffer", "ggml_backend_buffer_free", buffer);
    probe.confirm(0, 0);
}

void probe_backend(const Library& library, Table& table) {
    Probe probe(library, "backend", table);
    void* const backend = probe.object();
    Specimen specimen(nullptr);
    Specimen other(nullptr);
    Tensor* const tensor = &specimen.tensor;
    char* const data = &other.byte;
    Graph graph = {};
    Event event = {};
    probe.ask("get_name", "ggml_backend_name", backend);
    probe.ask("free", "ggml_backend_free", backend);
    probe.ask("set_tensor_async", "ggml_backend_tensor_set_async", backend, tensor, data, kZero, kOne);
    probe.ask("get_tensor_async", "ggml_backend_tensor_get_async", backend, tensor, data, kZero, kOne);
    probe.ask("set_tensor_2d_async", kSometimes, "ggml_backend_tensor_set_2d_async", backend, tensor, data, kZero, kOne,
              kTwo, kZero, kZero);
    probe.ask("get_tensor_2d_async", kSometimes, "ggml_backend_tensor_get_2d_async", backend, tensor, data, kZero, kOne,
              kTwo, kZero, kZero);
    probe.ask("cpy_tensor_async", "ggml_backend_tensor_copy_async", backend, backend, &other.tensor, tensor);
    probe.ask("synchronize", "ggml_backend_synchronize", backend);
    probe.ask("graph_plan_create", "ggml_backend_graph_plan_create", backend, &graph);
    probe.ask("graph_plan_free", "ggml_backend_graph_plan_free", backend, &graph);
    probe.ask("graph_plan_compute", "ggml_backend_graph_plan_compute", backend, &graph);
    probe.ask("graph_compute", "ggml_backend_graph_compute_async", backend, &graph);
    probe.ask("event_record", "ggml_backend_event_record", &event, backend);
    probe.ask("event_wait", "ggml_backend_event_wait", backend, &event);
    probe.find_end("ggml_backend_get_device");
    probe.confirm(1, 2);  // graph_plan_update and graph_optimize, which stay null
}

/// Signatures are not seen by any probe, so an API version that is not known here is refused.
int32_t find_api_version(const Library& library) {
    int32_t version = library.has("ggml_backend_buft_alloc_buffer_n") ? 3 : 2;
    if (library.has("ggml_backend_reg_count") && library.call<size_t>("ggml_backend_reg_count") > 0) {
        version = *library.call<int32_t*>("ggml_backend_reg_get", kZero);
    }
    if (version != 2 && version != 3) {
        throw Error("its back end API has version {}", version);
    }
    return version;
}

}  // namespace

Tables probe_tables(const Library& library) {
    Tables tables;
    tables.api_version = find_api_version(library);
    probe_registry(library, tables.registry);
    probe_device(library, tables.device);
    probe_buffer_type(library, tables.buffer_type);
    probe_buffer(library, tables.buffer);
    probe_backend(library, tables.backend);
    return tables;
}

}  // namespace npu::ggml
