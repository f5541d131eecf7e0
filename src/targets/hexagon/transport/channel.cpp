// Opens the queue, tells a silent queue from a busy DSP, and falls back.
#include "targets/hexagon/transport/channel.h"

namespace npu::hexagon {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kQueueBytes = 4096;
/// A read returns this often, to see whether the process was killed.
constexpr std::chrono::microseconds kSlice = 50ms;
/// A packet crosses in under a millisecond.
constexpr std::chrono::microseconds kLongestSilence = 1s;
constexpr Process::Duration kLongestOpening = 3s;

}  // namespace

void Channel::open_queue() {
    const Library& library = process_.library();
    if (!library.has_queues) {
        queue_trouble_ = "is missing from FastRPC's library";
        return;
    }
    process_.within(kLongestOpening, [&] {
        fastrpc::Queue* queue = nullptr;
        uint64_t id = 0;
        int error =
            library.create_queue(process_.domain(), 0, kQueueBytes, kQueueBytes, nullptr, nullptr, nullptr, &queue);
        queue_ = error == 0 ? queue : nullptr;
        error = error != 0 ? error : library.export_queue(queue_, &id);
        error = error != 0 ? error : process_.invoke(Method::OpenQueue, bytes_of(id), {});
        if (error != 0) {
            queue_trouble_ = fmt::format("is not available ({})", library.explain(error));
        }
        return error;
    });
    if (process_.was_killed() || (queue_trouble_.empty() && !probe())) {
        queue_trouble_ = "does not answer";
    }
}

bool Channel::probe() {
    try {
        process_.within(kLongestOpening, [&] { return static_cast<int>(submit({}).sequence); });
    } catch (const Error&) {
        return false;
    }
    return queue_trouble_.empty();
}

bool Channel::send(const Submission& submission) {
    return process_.library().write_queue(queue_, 0, 0, nullptr, sizeof(submission), &submission,
                                          kLongestSilence.count()) == 0;
}

std::optional<Reply> Channel::await(uint32_t sequence) {
    std::chrono::microseconds silence = {};
    while (silence < kLongestSilence && !process_.was_killed()) {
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
            const bool is_running = status_.started == sequence && status_.finished != sequence;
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
    if (is_queued && !process_.was_killed() && send(submission)) {
        if (const std::optional<Reply> reply = await(submission.sequence)) {
            return *reply;
        }
    }
    Reply reply;
    if (const int error = process_.invoke(Method::Run, bytes_of(submission), writable_bytes_of(reply)); error != 0) {
        const std::string cause = process_.was_killed()
                                      ? "the DSP's process was killed"
                                      : fmt::format("the DSP crashed ({})", process_.library().explain(error));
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
    // A queue can't be closed while the DSP reads it, and only a packet or death ends that.
    const bool can_stop =
        queue_ == nullptr || (queue_trouble_.empty() && !process_.was_killed() && send(kLastSubmission));
    if (!can_stop || process_.call(Method::Stop) != 0) {
        process_.kill();
    }
    if (queue_ != nullptr) {
        process_.within(kLongestOpening, [&] { return process_.library().close_queue(queue_); });
        queue_ = nullptr;
    }
}

}  // namespace npu::hexagon
