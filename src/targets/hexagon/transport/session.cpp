// Starts and ends processes, and keeps the table of mappings.
#include "targets/hexagon/transport/session.h"

#include <atomic>

namespace npu::hexagon {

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
    : library_(library), options_(std::move(options)), status_(std::make_shared<Block>(library, sizeof(Status))) {
    mappings_[kStatusMapping] = status_;
    const std::scoped_lock lock(mutex_);
    living();
}

Session::~Session() {
    end();
}

std::shared_ptr<Session::Life> Session::current() const {
    const std::scoped_lock lock(life_mutex_);
    return life_;
}

std::shared_ptr<Session::Life> Session::start() {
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
            life->process.map(id, *block);
        }
        Resources resources = {};
        if (const int error = life->process.call(Method::Start, {}, writable_bytes_of(resources)); error != 0) {
            throw Error("the DSP's threads did not start ({}); close other programs that use the NPU",
                        library_.explain(error));
        }
        if (resources_.workers == 0) {
            resources_ = resources;
        }
        if (uses_queue_) {
            life->channel.open_queue();
            give_up_queue(life->channel.queue_trouble());
        }
    } catch (...) {
        life->process.kill();
        end();
        throw;
    }
    return life;
}

std::shared_ptr<Session::Life> Session::living() {
    std::shared_ptr<Life> life = current();
    // The second try is for a process that its queue has hung.
    for (int tries = 0; tries < 2 && (life == nullptr || life->process.was_killed()); ++tries) {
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
            life->process.unmap(id, *block);
        }
    } catch (const std::exception&) {
        life->process.kill();
    }
    life->process.close();
    const std::scoped_lock lock(life_mutex_);
    life_ = nullptr;
}

void Session::give_up_queue(const std::string& trouble) {
    if (!trouble.empty() && uses_queue_.exchange(false)) {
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
        life->process.map(id, *block);
    } catch (const NoRoom&) {
        if (life->process.is_alive()) {
            throw;
        }
        living()->process.map(id, *block);
    }
    mapped_bytes_ += block->size();
    mappings_[id] = std::move(block);
    return id;
}

void Session::unmap(uint32_t id) noexcept {
    const std::scoped_lock lock(mutex_);
    const auto entry = mappings_.extract(id);
    mapped_bytes_ -= entry.mapped()->size();
    if (const std::shared_ptr<Life> life = current()) {
        try {
            life->process.unmap(id, *entry.mapped());
        } catch (const std::exception&) {
            life->process.kill();  // so that it keeps no way into freed memory
        }
    }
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
