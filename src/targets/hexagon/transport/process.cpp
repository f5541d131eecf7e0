// Opens, calls, kills and closes a process, and says why one did not open.
#include "targets/hexagon/transport/process.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <utility>
#include <vector>

namespace npu::hexagon {
namespace {

using namespace std::chrono_literals;

/// Starting a process reads its shell and our library from storage.
constexpr Process::Duration kLeastOpeningTime = 10s;
constexpr Process::Duration kTick = 100ms;

/// Two handles on one session would share a process, its addresses and its fate. Returns whether anything changed.
bool mark_first_session(const Library& library, int domain, bool is_taken) {
    static auto& mutex = *new std::mutex;  // devices close after static objects have gone
    static auto& taken = *new std::set<std::pair<const Library*, int>>;
    const std::scoped_lock lock(mutex);
    return is_taken ? taken.emplace(&library, domain).second : taken.erase({&library, domain}) != 0;
}

uint32_t length_of(const std::string& text) {
    return static_cast<uint32_t>(text.size());
}

std::string make_uri(const Library& library, const Domain& domain, uint32_t session, const std::string& file) {
    const std::string module = fmt::format("file:///{}?ggml_npu_skel_handle_invoke&_modver=1.0",
                                           std::filesystem::path(file).filename().string());
    std::array<char, 512> uri = {};
    fastrpc::MakeUri request = {domain.name.c_str(), length_of(domain.name), session, module.c_str(), length_of(module),
                                uri.data(),          uri.size() - 1};
    if (library.ask(request) == 0) {
        return uri.data();
    }
    return fmt::format("{}&_dom={}{}", module, domain.name, session != 0 ? fmt::format("&_session={}", session) : "");
}

/// Whether the NPUs have device files, and this user may open none.
bool are_devices_closed() {
    bool has_any = false;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator("/dev", error)) {
        if (entry.path().filename().string().starts_with("fastrpc-cdsp")) {
            if (access(entry.path().c_str(), R_OK) == 0) {
                return false;
            }
            has_any = true;
        }
    }
    return has_any;
}

bool tells_of_death(int error) {
    const fastrpc::Code code = fastrpc::code_of(error);
    return code == fastrpc::Code::NoSuchProcess || code == fastrpc::Code::ConnectionReset ||
           static_cast<uint32_t>(error) == fastrpc::kProcessException;
}

/// It adds up its own ticks, so that a host which was suspended does not blame the DSP.
bool arrives(const std::future<Answer>& answer, Process::Duration limit) {
    for (Process::Duration waited = {}; waited < limit; waited += kTick) {
        if (answer.wait_for(kTick) == std::future_status::ready) {
            return true;
        }
    }
    return false;
}

/// Mainline Linux has no request to kill. Raising an exception would start a process where none is open.
int end_process(const Library& library, int domain) {
    fastrpc::KillProcess kill = {domain};
    const int error = library.ask(kill);
    if (error == 0 || tells_of_death(error) || fastrpc::code_of(error) == fastrpc::Code::NotOpen) {
        return error;
    }
    fastrpc::RaiseException raise = {domain};
    return library.ask(raise);
}

Process::Call unmapping(int domain, const std::shared_ptr<const Block>& block) {
    return [domain, block](const Library& library) {
        return library.unmap(domain, block->descriptor(), block->data(), block->size());
    };
}

}  // namespace

Process::Process(const Library& library, const Domain& domain, bool wants_first_session, const std::string& file,
                 Duration patience)
    : library_(library), patience_(patience), domain_(domain.id) {
    choose_session(domain, wants_first_session);
    try {
        load(domain, file);
    } catch (...) {
        close();
        throw;
    }
}

void Process::choose_session(const Domain& domain, bool wants_first_session) {
    if (!wants_first_session || !mark_first_session(library_, domain.id, true)) {
        const auto reserved = std::make_shared<std::pair<int, uint32_t>>();
        const Answer answer = within(patience(), [domain, reserved](const Library& library) {
            const std::string name = "ggml-npu";
            fastrpc::ReserveSession request = {domain.name.c_str(), length_of(domain.name), name.c_str(),
                                               length_of(name)};
            const int error = library.ask(request);
            *reserved = {static_cast<int>(request.domain), request.session};
            return error;
        });
        if (answer.error != 0) {
            throw Error("the domain {} has no further session to give ({}); ask for fewer virtual sessions on it",
                        domain.name, answer.reason);
        }
        domain_ = reserved->first;
        session_ = reserved->second;
    }
    has_session_ = true;
}

void Process::load(const Domain& domain, const std::string& file) {
    const Duration limit = std::max(patience(), kLeastOpeningTime);
    const auto handle = std::make_shared<fastrpc::Handle>();
    const Answer answer =
        within(limit, [domain, file, handle, id = domain_, session = session_](const Library& library) {
            fastrpc::AllowUnsigned allow = {id};
            int error = library.ask(allow);
            error = error != 0 ? error : library.open(make_uri(library, domain, session, file).c_str(), handle.get());
            if (fastrpc::Latency latency; error == 0 && library.handle_control != nullptr) {
                library.handle_control(*handle, fastrpc::Latency::kRequest, &latency, sizeof(latency));
            }
            return error;
        });
    if (answer.error == 0) {
        handle_ = *handle;
    }
    if (is_given_up_) {
        throw Error("the domain {} did not answer in {} ms; restart the DSP or the board", domain.name, limit.count());
    }
    if (answer.error != 0) {
        throw_open_failed(answer, domain, file);
    }
}

void Process::throw_open_failed(const Answer& answer, const Domain& domain, const std::string& file) {
    using fastrpc::Code;
    const Code code = fastrpc::code_of(answer.error);
    if (code == Code::UnableToLoad || code == Code::NoSuchFile || code == Code::NoSuchSymbol) {
        throw Error("the DSP can't load {} ({}); copy it into a folder of ADSP_LIBRARY_PATH, and read the DSP's log",
                    file, answer.reason);
    }
    if (!library_.is_simulated && are_devices_closed()) {
        throw Error("you may not open /dev/fastrpc-cdsp* ({}); join the group that owns them, or add a udev rule",
                    answer.reason);
    }
    // FastRPC's code for a refusal is also that for any device that does not open, so the DSP is asked.
    const Call needs_signature = [id = domain.id](const Library& library) {
        return library.capability(id, fastrpc::Attribute::AllowsUnsigned) == 0U ? 0 : 1;
    };
    if (code == Code::UnsignedModule || code == Code::InvalidSignature || code == Code::InvalidHash ||
        within(patience(), needs_signature).error == 0) {
        throw Error("the DSP refused an unsigned module ({}); use firmware that allows unsigned modules",
                    answer.reason);
    }
    throw Error("no session opens on the domain {} ({}){}", domain.name, answer.reason,
                library_.is_simulated ? ""
                                      : "; check that the DSP is running, that you may read and write "
                                        "/dev/fastrpc-cdsp*, and that its fastrpc_shell_unsigned file is installed");
}

std::future<Answer> Process::send(Call call) const {
    return send_errand(domain_, [library = library_, call = std::move(call)] {
        const int error = call(library);
        return error == 0 ? Answer{} : Answer{error, library.explain(error)};
    });
}

Answer Process::refuse(int error) const {
    return {error, library_.explain(error)};
}

Answer Process::within(std::optional<Duration> limit, Call call) {
    if (!is_abandoned_) {
        std::future<Answer> answer = send(std::move(call));
        bool has_arrived = limit && arrives(answer, *limit);
        while (!limit && !has_arrived && !is_given_up_) {
            has_arrived = arrives(answer, kTick);
        }
        if (!has_arrived) {
            kill();
            has_arrived = arrives(answer, patience());
        }
        if (has_arrived) {
            return answer.get();
        }
        abandon();
    }
    return refuse(static_cast<int>(Refusal::NoReturn));
}

Answer Process::invoke(std::optional<Duration> limit, Method method, ConstBytes input, Bytes output) {
    if (!handle_ || (is_given_up_ && method != Method::Stop)) {
        return refuse(static_cast<int>(Refusal::GivenUp));
    }
    const size_t input_bytes = input.size();
    const auto bytes = std::make_shared<std::vector<std::byte>>(input_bytes + output.size());
    std::ranges::copy(output, std::ranges::copy(input, bytes->begin()).out);
    Answer answer = within(limit, [handle = *handle_, method, input_bytes, bytes](const Library& library) {
        std::array<fastrpc::Argument, 2> arguments = {
            {{bytes->data(), input_bytes}, {bytes->data() + input_bytes, bytes->size() - input_bytes}}};
        return library.invoke(handle, fastrpc::scalars(static_cast<uint32_t>(method), 1, 1), arguments.data());
    });
    if (answer.error == 0) {
        std::ranges::copy(std::span(*bytes).subspan(input_bytes), output.begin());
    } else if (tells_of_death(answer.error)) {
        is_harmless_ = true;
    }
    return answer;
}

Answer Process::call(Method method, ConstBytes input, std::optional<Duration> limit) {
    Receipt receipt = Receipt::None;
    const Answer answer = invoke(limit.value_or(patience()), method, input, writable_bytes_of(receipt));
    return answer.error != 0 || receipt == Receipt::Served ? answer : refuse(static_cast<int>(Refusal::NotRun));
}

Answer Process::start(Resources& resources) {
    resources = {};
    const Answer answer = invoke(patience(), Method::Start, {}, writable_bytes_of(resources));
    return answer.error != 0 || resources.workers != 0 ? answer : refuse(static_cast<int>(Refusal::NotRun));
}

Answer Process::run(const Submission& submission, Reply& reply, std::optional<Duration> limit) {
    reply.sequence = ~submission.sequence;
    Answer answer = invoke(limit, Method::Run, bytes_of(submission), writable_bytes_of(reply));
    if (answer.error == 0 && (is_given_up_ || reply.sequence != submission.sequence)) {
        return refuse(static_cast<int>(Refusal::NotRun));
    }
    return answer;
}

void Process::stop() {
    if (!is_harmless_ && call(Method::Stop).error == 0) {
        is_harmless_ = true;
    } else {
        kill();
    }
}

void Process::map(uint32_t id, const std::shared_ptr<const Block>& block) {
    Answer answer = within(patience(), [domain = domain_, block](const Library& library) {
        return library.map(domain, block->descriptor(), block->data(), 0, block->size(), fastrpc::kMapByDescriptor);
    });
    if (answer.error == 0) {
        answer = call(Method::Map, bytes_of(MapRequest{id, block->descriptor()}));
        // A call that was not run is no lack of room, and a descriptor that stays mapped would refuse its next block.
        if (answer.error == static_cast<int>(Refusal::NotRun) ||
            (answer.error != 0 && within(patience(), unmapping(domain_, block)).error != 0)) {
            kill();
        }
    }
    if (answer.error != 0) {
        throw NoRoom("FastRPC can't map it ({})", answer.reason);
    }
}

bool Process::unmap(uint32_t id, const std::shared_ptr<const Block>& block) {
    return call(Method::Unmap, bytes_of(MapRequest{id, block->descriptor()})).error == 0 &&
           within(patience(), unmapping(domain_, block)).error == 0;
}

void Process::kill() noexcept {
    const std::scoped_lock lock(mutex_);
    if (is_given_up_.exchange(true) || !has_session_ || is_harmless_) {
        return;
    }
    try {
        std::future<Answer> answer =
            send([domain = domain_](const Library& library) { return end_process(library, domain); });
        if (!arrives(answer, patience())) {
            abandon();
        } else if (const int error = answer.get().error; error == 0 || tells_of_death(error)) {
            is_harmless_ = true;
        }
    } catch (const std::exception&) {
        abandon();
    }
}

bool Process::is_alive() {
    if (call(Method::Ping).error != 0) {
        kill();
    }
    return !is_given_up_;
}

// Closing the last handle ends the process and frees its reservation. FASTRPC_SESSION_CLOSE is never sent, since the
// library then walks a list of handles that it has just freed.
void Process::close() noexcept {
    const std::scoped_lock lock(mutex_);
    is_given_up_ = true;
    if (!std::exchange(has_session_, false) || is_abandoned_) {
        return;
    }
    try {
        if (handle_) {
            std::future<Answer> answer =
                send([handle = *handle_](const Library& library) { return library.close(handle); });
            if (!arrives(answer, patience()) || answer.get().error != 0) {
                abandon();
                return;
            }
        }
        is_harmless_ = true;
        if (session_ == 0) {
            mark_first_session(library_, domain_, false);
        }
    } catch (const std::exception&) {
        abandon();
    }
}

}  // namespace npu::hexagon
