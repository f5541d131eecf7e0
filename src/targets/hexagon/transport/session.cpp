// Starts and ends processes, and keeps the table of mappings.
#include "targets/hexagon/transport/session.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <vector>

namespace npu::hexagon {
namespace {

/// With each call, as the host exits.
constexpr Process::Duration kLastPatience{2000};

struct OpenSessions {
    const pid_t owner = getpid();
    std::mutex mutex;
    std::vector<Session*> members;
};

OpenSessions& open_sessions() {
    static auto& all = *new OpenSessions;  // devices close after static objects have gone
    return all;
}

void keep_for_ever(std::shared_ptr<const Block> block) {
    static auto& mutex = *new std::mutex;
    static auto& blocks = *new std::vector<std::shared_ptr<const Block>>;
    const std::scoped_lock lock(mutex);
    blocks.push_back(std::move(block));
}

}  // namespace

struct Session::Life {
    Life(const Library& library, const SessionOptions& options, const volatile Status& status)
        : process(library, options.domain, options.wants_first_session, install_module(options.module),
                  options.patience),
          channel(process, status) {}

    Process process;
    std::mutex turn;  // on the channel
    Channel channel;
};

Session::Session(const Library& library, SessionOptions options)
    : library_(library), options_(std::move(options)), status_(std::make_shared<Block>(library, sizeof(StatusPage))) {
    mappings_[kStatusMapping] = status_;
    {
        const std::scoped_lock lock(mutex_);
        living();
    }
    [[maybe_unused]] static const int registration = std::atexit(end_idle_sessions);
    const std::scoped_lock lock(open_sessions().mutex);
    open_sessions().members.push_back(this);
}

Session::~Session() {
    {
        const std::scoped_lock lock(open_sessions().mutex);
        std::erase(open_sessions().members, this);
    }
    end();
}

// Hosts never close their devices, and FastRPC's destructor frees what the threads of an open queue use. A session that
// is used after this opens again.
void Session::end_idle_sessions() {
    if (getpid() != open_sessions().owner) {  // the processes are not a forked child's to end
        return;
    }
    const std::scoped_lock all(open_sessions().mutex);
    for (Session* const session : open_sessions().members) {
        const std::unique_lock lock(session->mutex_, std::try_to_lock);
        const std::shared_ptr<Life> life = session->current();
        if (lock.owns_lock() && life != nullptr && std::unique_lock(life->turn, std::try_to_lock).owns_lock()) {
            life->process.set_patience(std::min(life->process.patience(), kLastPatience));
            session->end();
        }
    }
}

void Session::throw_if_lost() const {
    if (is_lost_) {
        throw Error("{} is lost, since its process on the DSP could not be ended; restart the program",
                    options_.device);
    }
}

std::shared_ptr<Session::Life> Session::current() const {
    const std::scoped_lock lock(life_mutex_);
    return life_;
}

std::shared_ptr<Session::Life> Session::start() {
    throw_if_lost();
    // The watchdog may be reading it.
    for (uint32_t& word : std::span(reinterpret_cast<uint32_t*>(status_->data()), sizeof(Status) / sizeof(uint32_t))) {
        std::atomic_ref(word).store(0, std::memory_order_relaxed);
    }
    auto life = std::make_shared<Life>(library_, options_, status());
    {
        const std::scoped_lock lock(life_mutex_);
        life_ = life;
    }
    try {
        for (const auto& [id, block] : mappings_) {
            life->process.map(id, block);
        }
        Resources resources = {};
        if (const Answer answer = life->process.start(resources); answer.error != 0) {
            throw Error("the DSP's threads did not start ({}); close other programs that use the NPU", answer.reason);
        }
        check_coherence(life->process);
        if (resources_.workers == 0) {
            resources_ = resources;
        }
        if (uses_queue_) {
            life->channel.open_queue();
            give_up_queue(life->channel.queue_trouble());
        }
    } catch (...) {
        end();
        throw;
    }
    return life;
}

// The host never cleans its caches. The second round finds lines that the first has left in them.
void Session::check_coherence(Process& process) const {
    volatile StatusPage& page = *reinterpret_cast<StatusPage*>(status_->data());
    for (int round = 0; round < 2; ++round) {
        const uint32_t question = page.question + 1;
        page.question = question;
        if (const Answer answer = process.call(Method::Echo); answer.error != 0) {
            throw Error("the DSP did not answer ({}); restart the DSP or the board", answer.reason);
        }
        if (page.answer != ~question) {
            throw Error(
                "the CPU and the DSP do not see each other's writes to shared memory; use a kernel whose device tree "
                "marks FastRPC's compute banks dma-coherent");
        }
    }
}

std::shared_ptr<Session::Life> Session::living() {
    std::shared_ptr<Life> life = current();
    // The second try is for a process that its queue has hung.
    for (int tries = 0; tries < 2 && (life == nullptr || life->process.is_given_up()); ++tries) {
        end();
        life = start();
    }
    return life;
}

void Session::end() noexcept {
    const std::shared_ptr<Life> life = current();
    if (life == nullptr) {
        return;
    }
    const std::scoped_lock turn(life->turn);
    try {
        life->channel.close();
        for (const auto& [id, block] : mappings_) {
            life->process.unmap(id, block);
        }
    } catch (const std::exception&) {
        life->process.kill();
        life->process.abandon();
    }
    life->process.close();
    if (!life->process.is_harmless()) {
        is_lost_ = true;
        for (const auto& [id, block] : mappings_) {
            keep_for_ever(block);
        }
        report(options_.device +
               " is lost, with all that its memory holds: its process on the DSP hangs and can't be killed. Restart "
               "the program, and if that does not help, the DSP or the board");
    }
    const std::scoped_lock lock(life_mutex_);
    life_ = nullptr;
}

void Session::give_up_queue(const std::string& trouble) {
    if (!trouble.empty() && uses_queue_.exchange(false) && options_.reports_queue_trouble) {
        report(fmt::format("{}: dspqueue {}; carrying on with plain calls", options_.device, trouble));
    }
}

uint32_t Session::map(std::shared_ptr<const Block> block) {
    const std::scoped_lock lock(mutex_);
    uint32_t id = 0;
    while (mappings_.contains(id)) {
        ++id;
    }
    if (id == kMaxMappings) {
        throw NoRoom("a session holds at most {} mappings", kMaxMappings);
    }
    const std::shared_ptr<Life> life = living();
    try {
        life->process.map(id, block);
    } catch (const NoRoom&) {
        if (life->process.is_alive()) {
            throw;
        }
        living()->process.map(id, block);
    }
    mapped_bytes_ += block->size();
    mappings_[id] = std::move(block);
    return id;
}

void Session::unmap(uint32_t id) noexcept {
    const std::scoped_lock lock(mutex_);
    const auto entry = mappings_.find(id);
    if (const std::shared_ptr<Life> life = current()) {
        bool has_let_go = false;
        try {
            has_let_go = life->process.unmap(id, entry->second);
        } catch (const std::exception& error) {
            report(error.what());
        }
        if (!has_let_go) {
            life->process.kill();  // so that it keeps no way into freed memory
            end();
        }
    }
    mapped_bytes_ -= entry->second->size();
    mappings_.erase(entry);
}

Reply Session::submit(const Submission& submission) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Life> life = living();
    const std::scoped_lock turn(life->turn);
    lock.unlock();
    const Reply reply = life->channel.submit(submission);
    give_up_queue(life->channel.queue_trouble());
    return reply;
}

bool Session::is_at_rest() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    const std::shared_ptr<Life> life = current();
    if (!lock.owns_lock() || life == nullptr) {
        return false;
    }
    const std::unique_lock turn(life->turn, std::try_to_lock);
    return turn.owns_lock() && life->process.is_alive();
}

void Session::reopen() {
    const auto kill = [this] {
        if (const std::shared_ptr<Life> life = current()) {
            life->process.kill();
        }
    };
    kill();  // the holder of the mutex may be waiting for the process
    const std::scoped_lock lock(mutex_);
    kill();
    living();
}

}  // namespace npu::hexagon
