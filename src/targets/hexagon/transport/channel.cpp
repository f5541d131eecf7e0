// Opens the queue, tells a silent queue from a busy DSP, and falls back.
#include "targets/hexagon/transport/channel.h"

#include <thread>
#include <utility>

namespace npu::hexagon {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kQueueBytes = 4096;
/// A read returns this often, to see whether the process was killed.
constexpr std::chrono::microseconds kSlice = 50ms;
/// A packet crosses in under a millisecond.
constexpr std::chrono::microseconds kLongestSilence = 1s;
constexpr Process::Duration kLongestOpening = 3s;
constexpr int kMostClosingRetries = 4;

}  // namespace

Answer Channel::create_queue() {
    struct Made {
        fastrpc::Queue* queue = nullptr;
        uint64_t id = 0;
    };
    const auto made = std::make_shared<Made>();
    Answer answer = process_.within(kLongestOpening, [made, domain = process_.domain()](const Library& library) {
        return library.create_queue(domain, 0, kQueueBytes, kQueueBytes, nullptr, nullptr, nullptr, &made->queue);
    });
    if (answer.error != 0) {
        return answer;
    }
    queue_ = made->queue;
    answer = process_.within(kLongestOpening,
                             [made](const Library& library) { return library.export_queue(made->queue, &made->id); });
    return answer.error != 0 ? answer : process_.call(Method::OpenQueue, bytes_of(made->id), kLongestOpening);
}

void Channel::open_queue() {
    if (!process_.library().has_queues) {
        queue_trouble_ = "is missing from FastRPC's library";
        return;
    }
    if (const Answer answer = create_queue(); answer.error != 0) {
        queue_trouble_ = fmt::format("is not available ({})", answer.reason);
    }
    if (process_.is_given_up() || (queue_trouble_.empty() && !probe())) {
        queue_trouble_ = "does not answer";
    }
}

// No watchdog guards this, so every wait has a limit. The plain call keeps the DSP's numbering in step.
bool Channel::probe() {
    const Submission submission = {.sequence = ++sequence_};
    if (send(submission) && await(submission.sequence, true)) {
        return true;
    }
    if (Reply reply; process_.run(submission, reply, kLongestOpening).error != 0) {
        process_.kill();
    }
    return false;
}

bool Channel::send(const Submission& submission) {
    return process_.library().write_queue(queue_, 0, 0, nullptr, sizeof(submission), &submission,
                                          kLongestSilence.count()) == 0;
}

std::optional<Reply> Channel::await(uint32_t sequence, bool is_probe) {
    std::chrono::microseconds silence = {};
    while (silence < kLongestSilence && !process_.is_given_up()) {
        Reply reply;
        uint32_t flags = 0;
        uint32_t buffers = 0;
        uint32_t bytes = 0;
        const int error = process_.library().read_queue(queue_, &flags, 0, &buffers, nullptr, sizeof(reply), &bytes,
                                                        &reply, kSlice.count());
        if (error == 0 && bytes == sizeof(reply) && reply.sequence == sequence) {
            return reply;
        }
        if (fastrpc::code_of(error) == fastrpc::Code::Interrupted) {
            silence += kSlice;  // by a signal, or for good by the process's death
        } else if (fastrpc::code_of(error) == fastrpc::Code::Expired) {
            const bool is_running = !is_probe && status_.started == sequence && status_.finished != sequence;
            silence = is_running ? 0us : silence + kSlice;
        } else {
            break;
        }
    }
    return std::nullopt;
}

Reply Channel::submit(Submission submission) {
    submission.sequence = ++sequence_;
    const bool is_queued = queue_ != nullptr && queue_trouble_.empty();
    if (is_queued && !process_.is_given_up() && send(submission)) {
        if (const std::optional<Reply> reply = await(submission.sequence, false)) {
            return *reply;
        }
    }
    Reply reply;
    if (const Answer answer = process_.run(submission, reply); answer.error != 0) {
        const std::string cause = process_.is_given_up() ? "the DSP's process was killed"
                                                         : fmt::format("the DSP crashed ({})", answer.reason);
        process_.kill();  // in case only the call failed, and the program is still running
        throw Error("{}", cause);
    }
    // Only now is it certain that the queue was at fault, and not the process.
    if (is_queued) {
        queue_trouble_ = "does not answer";
    }
    return reply;
}

void Channel::close() {
    // Without this packet, the DSP's reader sees that it is to stop only when its read expires.
    if (queue_ != nullptr && !process_.is_given_up()) {
        send(kLastSubmission);
    }
    process_.stop();
    if (queue_ == nullptr) {
        return;
    }
    const Process::Call close_queue = [queue = std::exchange(queue_, nullptr)](const Library& library) {
        // It refuses until one of FastRPC's threads has noticed a death.
        int error = library.close_queue(queue);
        for (int i = 0; i < kMostClosingRetries && error != 0; ++i) {
            std::this_thread::sleep_for(kSlice);
            error = library.close_queue(queue);
        }
        return error;
    };
    // A queue holds a handle, so the session's next process would be this one.
    if (process_.within(process_.patience(), close_queue).error != 0) {
        process_.kill();
        process_.abandon();
    }
}

}  // namespace npu::hexagon
