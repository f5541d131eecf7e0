// Takes a connection's calls in turn, except waits, which get threads of their own.
#include "targets/ethosu/server/session.h"

#include <linux/sockios.h>
#include <poll.h>

#include <cerrno>

#include "targets/ethosu/client/sockets.h"

namespace npu::ethosu::server {
namespace {

using namespace std::chrono_literals;

bool is_channel(const Descriptor& descriptor) {
    const auto option = [&](int name) {
        int value = -1;
        socklen_t size = sizeof value;
        getsockopt(descriptor.number(), SOL_SOCKET, name, &value, &size);
        return value;
    };
    return option(SO_DOMAIN) == AF_UNIX && option(SO_TYPE) == SOCK_STREAM;
}

/// A new channel has room for a reply. A client that has filled it goes without.
void send_reply(const Descriptor& channel, const protocol::Reply& reply, int attached = -1) {
    send_some(channel.number(), bytes_of(reply), attached);
}

}  // namespace

Session::Session(Descriptor connection, std::unique_ptr<DriverFile> file, int stop)
    : connection_(std::move(connection)), file_(std::move(file)), stop_(stop) {}

Session::~Session() {
    shutdown(connection_.number(), SHUT_RDWR);
    file_->close();  // which ends the waits
}

void Session::run() {
    send_reply(connection_, protocol::Reply());
    while (await_input(connection_) && serve_next()) {
    }
}

bool Session::serve_next() {
    std::array<std::byte, sizeof(protocol::Request) + 1> packet{};  // the spare byte shows one that is too long
    Descriptor channel;
    const ssize_t count = receive_some(connection_.number(), packet, &channel);
    const auto request = parse_request(ConstBytes(packet).first(std::max<ssize_t>(count, 0)));
    if (!request || !is_channel(channel)) {
        return false;
    }
    if (request->call == protocol::Call::Wait) {
        start_wait(*request, std::move(channel));
        return true;
    }
    Descriptor attached;
    const protocol::Reply reply = answer(*file_, *request, receive_body(channel, body_bytes(*request)), &attached);
    send_reply(channel, reply, attached.number());
    if (attached.is_open()) {
        await_collection(channel);
    }
    return true;
}

void Session::start_wait(protocol::Request request, Descriptor channel) {
    protocol::Request glance = request;
    auto argument = request.argument.as<abi::BoWait>();
    const bool may_block = std::exchange(argument.timeout_ns, 0) > 0;
    glance.argument.set(argument);
    const protocol::Reply reply = answer(*file_, glance, {}, nullptr);

    waits_.remove_if([](const std::future<void>& wait) { return wait.wait_for(0s) == std::future_status::ready; });
    if (reply.error != ETIME || !may_block || waits_.size() >= kMostWaits) {
        send_reply(channel, reply);
        return;
    }
    waits_.push_back(std::async(std::launch::async, [this, request, owned = std::move(channel)]() mutable {
        const Descriptor channel = std::move(owned);
        send_reply(channel, answer(*file_, request, {}, nullptr));
    }));
}

/// It grows as the bytes come, so that a size alone costs no memory.
std::vector<std::byte> Session::receive_body(const Descriptor& channel, uint64_t size) {
    constexpr uint64_t kPieceBytes = 256 << 10;
    std::vector<std::byte> body;
    while (body.size() < size && await_input(channel)) {
        const size_t done = body.size();
        body.resize(std::min(size, done + kPieceBytes));
        const ssize_t count = receive_some(channel.number(), Bytes(body).subspan(done));
        body.resize(done + std::max<ssize_t>(count, 0));
        if (count <= 0) {
            break;
        }
    }
    return body;
}

/// Linux limits the descriptors that a user has sent and nobody has received. So that one client cannot use up the
/// server's, it gets nothing more, and keeps its place among the clients, until it has taken or dropped this one.
void Session::await_collection(const Descriptor& channel) {
    constexpr int kPauseMilliseconds = 10;
    std::array<pollfd, 2> watched{{{stop_, POLLIN, 0}, {channel.number(), 0, 0}}};
    int unread = 0;
    while (ioctl(channel.number(), SIOCOUTQ, &unread) == 0 && unread > 0 && watched[0].revents == 0) {
        poll(watched.data(), watched.size(), kPauseMilliseconds);
        if (watched[1].revents != 0) {
            watched[1].fd = -1;  // it would be ready for ever
        }
    }
}

/// False if the connection or the server has ended.
bool Session::await_input(const Descriptor& socket) {
    std::array<pollfd, 3> watched{{{socket.number(), POLLIN, 0}, {connection_.number(), 0, 0}, {stop_, POLLIN, 0}}};
    return TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)) > 0 && watched[1].revents == 0 &&
           watched[2].revents == 0;
}

}  // namespace npu::ethosu::server
