// Opens and closes sessions by the rules of src/fastrpc_apps_user.c in qualcomm/fastrpc.
#include "sim/hexagon/host/runtime.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "sim/hexagon/host/failure.h"
#include "sim/hexagon/simulator.h"

namespace npu::sim::hexagon {
namespace {

std::string_view given_or_variable(const char* given, const char* variable) {
    const char* value = given != nullptr ? given : std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
    return value != nullptr ? value : "";
}

std::vector<Place> places(int npu = kEvery, int session = kEvery) {
    std::vector<Place> found;
    for (uint32_t i = 0; i < kMostNpus; ++i) {
        for (uint32_t j = 0; j < kSessions; ++j) {
            if ((npu == kEvery || std::cmp_equal(npu, i)) && (session == kEvery || std::cmp_equal(session, j))) {
                found.push_back({i, j});
            }
        }
    }
    return found;
}

}  // namespace

Runtime::Runtime() : owner_(getpid()) {}

Runtime& Runtime::get() {
    static auto* const runtime = new Runtime;
    return *runtime;
}

void Runtime::configure(const char* board, const char* options) {
    const Board& chosen = find_board(given_or_variable(board, "GGML_NPU_HEXAGON_BOARD"));
    Options parsed = parse_options(given_or_variable(options, "GGML_NPU_HEXAGON_SIM"));
    if (!parsed.packets_file.empty() && !std::ofstream(parsed.packets_file, std::ios::app)) {
        throw Failure(kBadParameter, "GGML_NPU_HEXAGON_SIM names {}, which can't be written", parsed.packets_file);
    }
    const std::scoped_lock lock(mutex_);
    if (&chosen != board_) {
        require(std::ranges::none_of(places(), [&](Place place) { return session_at(place).tenancy != nullptr; }),
                kBadState, "the board can't change while a session is open");
        sessions_ = {};
    }
    board_ = &chosen;
    options_ = std::move(parsed);
    submissions_ = 0;
}

const Board& Runtime::board() {
    const std::scoped_lock lock(mutex_);
    configure_once();
    return *board_;
}

Options Runtime::options() {
    const std::scoped_lock lock(mutex_);
    configure_once();
    return options_;
}

void Runtime::configure_once() {
    if (board_ == nullptr) {
        options_ = parse_options(given_or_variable(nullptr, "GGML_NPU_HEXAGON_SIM"));
        board_ = &find_board(given_or_variable(nullptr, "GGML_NPU_HEXAGON_BOARD"));
    }
}

void* Runtime::allocate(size_t bytes) {
    auto buffer = std::make_shared<SharedMemory>("rpcmem", bytes);
    const std::scoped_lock lock(mutex_);
    buffers_[buffer->data()] = buffer;
    return buffer->data();
}

void Runtime::free(void* data) {
    const std::scoped_lock lock(mutex_);
    buffers_.erase(static_cast<std::byte*>(data));
}

std::shared_ptr<SharedMemory> Runtime::buffer_holding(const void* data) {
    const auto* address = static_cast<const std::byte*>(data);
    const std::scoped_lock lock(mutex_);
    const auto next = buffers_.upper_bound(address);
    if (next == buffers_.begin()) {
        return nullptr;
    }
    const auto& [start, buffer] = *std::prev(next);
    return std::less()(address, start + buffer->size()) ? buffer : nullptr;
}

Place Runtime::place_of(int domain) {
    const std::optional<Place> place = board().place_of(domain);
    if (!place) {
        throw Failure(kBadParameter, "the board {} has no domain {}", board().name, domain);
    }
    return *place;
}

Place Runtime::reserve_session(uint32_t npu) {
    const std::scoped_lock lock(mutex_);
    for (Place place{npu, 1}; place.session < kSessions; ++place.session) {
        if (!std::exchange(session_at(place).reserved, true)) {
            return place;
        }
    }
    throw Failure(kNoSession, "all {} sessions of that NPU are taken", kSessions);
}

void Runtime::allow_unsigned(Place place, bool allowed) {
    const std::scoped_lock lock(mutex_);
    Session& session = session_at(place);
    require(session.tenancy == nullptr || session.allows_unsigned == allowed, kAlreadyLoaded, "the session is open");
    session.allows_unsigned = allowed;
}

void Runtime::set_threads(Place place, int priority, int stack_bytes) {
    require(priority == -1 || (priority >= 1 && priority <= 255), kBadParameter, "a priority is from 1 to 255");
    require(stack_bytes == -1 || (stack_bytes >= 16 << 10 && stack_bytes <= 8 << 20), kBadParameter,
            "a stack takes from 16 KiB to 8 MiB");
    const std::scoped_lock lock(mutex_);
    NewChannel& threads = session_at(place).threads;
    threads = {stack_bytes == -1 ? threads.stack_bytes : static_cast<uint32_t>(stack_bytes),
               priority == -1 ? threads.priority : static_cast<uint32_t>(priority)};
}

std::shared_ptr<Process> Runtime::process_at(Place place, int code) {
    const std::scoped_lock lock(mutex_);
    require(session_at(place).tenancy != nullptr, code, "the session is not open");
    return session_at(place).tenancy->process;
}

std::shared_ptr<Runtime::Tenancy> Runtime::enter(Place place) {
    Session& session = session_at(place);
    if (session.tenancy == nullptr) {
        if (place.npu >= board_->npus) {
            throw Failure(kConnectionRefused, "the board {} has no NPU {}", board_->name, place.npu);
        }
        require(session.allows_unsigned, on_dsp(kUnableToLoad),
                "the library has no signature, and the session does not allow unsigned modules");
        require(!options_.signed_only, kConnectionRefused, "the board refuses unsigned modules");
        std::unique_ptr<SharedMemory>& state = npu_states_.at(place.npu);
        if (state == nullptr) {
            state = std::make_unique<SharedMemory>("hexagon-state", sizeof(NpuState));
        }
        auto process = std::make_shared<Process>(options_, *state, place.session, session.threads,
                                                 [this, place] { report_death(place); });
        session.tenancy = std::make_shared<Tenancy>(Tenancy{place, std::move(process)});
        session.reserved = true;
        session.was_opened = true;
    }
    ++session.tenancy->users;
    return session.tenancy;
}

void Runtime::leave(Tenancy& tenancy) {
    if (--tenancy.users == 0 && session_at(tenancy.place).tenancy.get() == &tenancy) {
        end_session(tenancy.place);
    }
}

void Runtime::end_session(Place place) {
    Session& session = session_at(place);
    session.reserved = false;
    if (const std::shared_ptr<Tenancy> tenancy = std::exchange(session.tenancy, nullptr)) {
        tenancy->process->emulator().end();
        std::erase_if(handles_, [&](const auto& entry) { return entry.second.tenancy == tenancy; });
        write_packets_file();
    }
}

uint64_t Runtime::open(const Uri& uri) {
    const std::optional<uint32_t> npu = board().npu_named(uri.domain);
    if (!npu) {
        throw Failure(kBadParameter, "the board {} has no domain {}", board().name, uri.domain);
    }
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Tenancy> tenancy = enter({*npu, uri.session});
    lock.unlock();
    try {
        Instance instance = tenancy->process->open(uri);
        lock.lock();
        handles_[++last_handle_] = {tenancy, std::move(instance)};
        return last_handle_;
    } catch (...) {
        if (!lock) {
            lock.lock();
        }
        leave(*tenancy);
        throw;
    }
}

Runtime::Handle& Runtime::find_handle(uint64_t handle) {
    const auto found = handles_.find(handle);
    require(found != handles_.end(), kInvalidHandle, "that handle is not open");
    return found->second;
}

Place Runtime::place_of_handle(uint64_t handle) {
    const std::scoped_lock lock(mutex_);
    return find_handle(handle).tenancy->place;
}

int Runtime::strike_for(Place place, std::optional<uint32_t> method) {
    const bool counts = method == options_.strike_method && place.npu == options_.strike_npu.value_or(place.npu);
    return counts && ++submissions_ == options_.strike_at ? options_.strike_signal : 0;
}

int Runtime::invoke(uint64_t handle, Scalars scalars, const RemoteArgument* arguments) {
    require(scalars.method() > kCloseMethod, kBadParameter, "methods 0 and 1 are for opening and closing");
    require(!scalars.has_handles(), kUnsupported, "handles as arguments are not modelled");
    std::unique_lock lock(mutex_);
    const Handle open = find_handle(handle);
    const int strike = strike_for(open.tenancy->place, scalars.method());
    lock.unlock();
    return strike == kSkipCall ? 0 : open.tenancy->process->invoke(open.instance, scalars, arguments, strike);
}

int Runtime::close(uint64_t handle) {
    std::unique_lock lock(mutex_);
    const Handle open = find_handle(handle);
    handles_.erase(handle);
    int error = 0;
    if (open.tenancy->users > 1) {  // the last user ends the process, without a call
        lock.unlock();
        error = guarded([&] { return open.tenancy->process->close(open.instance); });
        lock.lock();
    }
    leave(*open.tenancy);
    return error;
}

void* Runtime::create_queue(Place place, uint32_t request_bytes, uint32_t response_bytes, QueueCallback on_error,
                            void* context) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Tenancy> tenancy = session_at(place).tenancy;
    require(tenancy != nullptr, kNotInitialized, "a queue in a session that is not open is not modelled");
    require(!tenancy->process->options().no_queues, kUnsupported, "the board has no dspqueue");
    const auto index = static_cast<uint32_t>(std::ranges::find(tenancy->queues, false) - tenancy->queues.begin());
    require(index < kMostQueues, kBadParameter, "the session has too many queues");
    tenancy->queues.at(index) = true;
    ++tenancy->users;
    lock.unlock();
    try {
        auto queue = std::make_shared<Queue>(tenancy->process, index, request_bytes, response_bytes);
        lock.lock();
        queues_[queue.get()] = {tenancy, queue, on_error, context};
        return queue.get();
    } catch (...) {
        if (!lock) {
            lock.lock();
        }
        tenancy->queues.at(index) = false;
        leave(*tenancy);
        throw;
    }
}

Runtime::QueueEntry& Runtime::find_entry(void* key) {
    const auto found = queues_.find(key);
    require(found != queues_.end(), kBadParameter, "that queue is not open");
    return found->second;
}

std::shared_ptr<Queue> Runtime::find_queue(void* key) {
    const std::scoped_lock lock(mutex_);
    return find_entry(key).queue;
}

int Runtime::write(void* key, const Packet& packet, uint32_t timeout) {
    std::unique_lock lock(mutex_);
    const QueueEntry entry = find_entry(key);
    const int strike = strike_for(entry.tenancy->place, std::nullopt);
    lock.unlock();
    return entry.queue->write(packet, timeout, strike);
}

void Runtime::close_queue(void* key) {
    const std::scoped_lock no_callbacks(callback_mutex_);
    const std::scoped_lock lock(mutex_);
    const QueueEntry entry = find_entry(key);
    require(!entry.queue->imported(), kBadParameter, "the DSP still has the queue open");
    queues_.erase(key);
    entry.queue->interrupt();
    entry.tenancy->queues.at(entry.queue->id() - 1) = false;
    leave(*entry.tenancy);
}

void Runtime::report_death(Place place) {
    const std::scoped_lock calling(callback_mutex_);
    while (true) {
        std::unique_lock lock(mutex_);
        const auto found = std::ranges::find_if(queues_, [&](const auto& item) {
            Tenancy& tenancy = *item.second.tenancy;
            return item.second.on_error != nullptr && session_at(place).tenancy.get() == &tenancy &&
                   !tenancy.process->emulator().alive();
        });
        if (found == queues_.end()) {
            return;
        }
        void* key = found->first;
        void* context = found->second.context;
        const QueueCallback on_error = std::exchange(found->second.on_error, nullptr);
        lock.unlock();
        on_error(key, kNoSuch, context);
    }
}

std::vector<std::shared_ptr<Process>> Runtime::processes(int npu, int session) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::shared_ptr<Process>> found;
    for (const Place place : places(npu, session)) {
        if (const auto& tenancy = session_at(place).tenancy) {
            found.push_back(tenancy->process);
        }
    }
    return found;
}

uint64_t Runtime::packets_at(Place place) {
    uint64_t sum = 0;
    if (const auto& state = npu_states_.at(place.npu)) {
        for (uint64_t& count : state_of(*state, place.session).packets) {
            sum += std::atomic_ref(count);
        }
    }
    return sum;
}

uint64_t Runtime::packets(int npu, int session) {
    const std::scoped_lock lock(mutex_);
    uint64_t sum = 0;
    for (const Place place : places(npu, session)) {
        sum += packets_at(place);
    }
    return sum;
}

void Runtime::write_packets_file() {
    if (options_.packets_file.empty()) {
        return;
    }
    std::vector<std::string> sessions;
    for (const Place place : places()) {
        if (session_at(place).was_opened) {
            sessions.push_back(fmt::format(R"({{"npu": {}, "session": {}, "packets": {}}})", place.npu, place.session,
                                           packets_at(place)));
        }
    }
    std::ofstream file(options_.packets_file);
    file << fmt::format(R"({{"version": 1, "board": "{}", "sessions": [{}]}})", board_->name, fmt::join(sessions, ", "))
         << '\n';
    if (!file.flush()) {
        std::fprintf(stderr, "The packet counts could not be written to %s\n", options_.packets_file.c_str());
    }
}

void Runtime::shut_down() {
    if (getpid() != owner_) {  // the processes are not a forked child's to end
        return;
    }
    const std::scoped_lock lock(mutex_);
    for (const Place place : places()) {
        end_session(place);
    }
}

}  // namespace npu::sim::hexagon
