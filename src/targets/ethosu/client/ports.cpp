// Finds Linux's Ethos-U nodes, and makes ports of a node and of a connection to the server.
#include "targets/ethosu/client/ports.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <cerrno>
#include <vector>

#include "runtime/text.h"
#include "targets/ethosu/client/connection.h"
#include "targets/ethosu/driver/mapping.h"

namespace npu::ethosu {
namespace {

/// As many as Mesa tries.
constexpr uint32_t kMostNodes = 256;

int map_shared(const Descriptor& descriptor, uint64_t offset, uint64_t size, std::byte** address) {
    Mapping mapping(size, MAP_SHARED, descriptor.number(), offset);
    *address = mapping.release().data();
    return *address == nullptr ? errno : 0;
}

class KernelPort final : public Port {
public:
    explicit KernelPort(Descriptor node) : node_(std::move(node)) {}

    int ioctl(unsigned long request, void* argument, std::string* /*reason*/) override {
        return TEMP_FAILURE_RETRY(::ioctl(node_.number(), request, argument)) < 0 ? errno : 0;
    }

    int map(uint64_t offset, uint64_t size, std::byte** address) override {
        return map_shared(node_, offset, size, address);
    }

private:
    Descriptor node_;
};

class ServerPort final : public Port {
public:
    ServerPort(Descriptor socket, std::chrono::milliseconds patience)
        : socket_(std::move(socket)), connection_(socket_.number(), patience) {}

    int ioctl(unsigned long request, void* argument, std::string* reason) override {
        return connection_.ioctl(request, argument, reason);
    }

    int map(uint64_t offset, uint64_t size, std::byte** address) override {
        Descriptor buffer;
        const int error = connection_.share(offset, size, &buffer);
        return error != 0 ? error : map_shared(buffer, 0, size, address);
    }

private:
    Descriptor socket_;
    Connection connection_;
};

bool is_ethosu(Port& port) {
    std::array<char, abi::kDriverName.size()> name{};
    abi::Version version{.name_length = name.size(), .name = name.data()};
    return port.ioctl(abi::kVersion, &version, nullptr) == 0 && version.name_length == name.size() &&
           protocol::text_of(name) == abi::kDriverName;
}

struct Nodes {
    std::vector<std::unique_ptr<Port>> ports;
    std::string obstacle;  // why the first node that could not be opened could not, with the cure
};

/// It tries names and does not list the folder, so that it also finds the preload library's node.
Nodes open_nodes(const std::filesystem::path& folder, uint64_t most) {
    Nodes nodes;
    for (uint32_t minor = 0; minor < kMostNodes && nodes.ports.size() < most; ++minor) {
        const std::string path = folder / fmt::format("accel{}", minor);
        Descriptor node(TEMP_FAILURE_RETRY(open(path.c_str(), O_RDWR | O_CLOEXEC)));
        if (node.is_open()) {
            auto port = std::make_unique<KernelPort>(std::move(node));
            if (is_ethosu(*port)) {
                nodes.ports.push_back(std::move(port));
            }
        } else if (errno != ENOENT && nodes.obstacle.empty()) {
            const char* const cure = errno == EACCES ? "; join the group that owns it, which is often render" : "";
            nodes.obstacle = fmt::format("{} cannot be opened: {}{}", path, last_system_error(), cure);
        }
    }
    return nodes;
}

}  // namespace

uint32_t count_kernel_devices(const std::filesystem::path& folder) {
    return open_nodes(folder, kMostNodes).ports.size();
}

std::unique_ptr<Port> open_kernel_port(uint32_t index, const std::filesystem::path& folder) {
    Nodes nodes = open_nodes(folder, uint64_t{index} + 1);
    if (index < nodes.ports.size()) {
        return std::move(nodes.ports[index]);
    }
    if (!nodes.obstacle.empty()) {
        throw Error("{}", nodes.obstacle);
    }
    if (!nodes.ports.empty()) {
        throw Error("the last Ethos-U in {} is ETHOSU{}", folder.string(), nodes.ports.size() - 1);
    }
    throw Error("{} has no Ethos-U; load Linux's ethosu module, or choose ETHOSU0@server or ETHOSU0@sim",
                folder.string());
}

std::unique_ptr<Port> open_server_port(const std::string& socket, std::chrono::milliseconds patience) {
    Descriptor descriptor(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    if (!descriptor.is_open()) {
        throw Error("cannot make a socket: {}", last_system_error());
    }
    Connection(descriptor.number(), patience).connect(socket);
    return std::make_unique<ServerPort>(std::move(descriptor), patience);
}

}  // namespace npu::ethosu
