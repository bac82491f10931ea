#include "support/channel.h"

#include <pinncheck/errors.h>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace pinncheck::inline support {
namespace {

/// Short enough that a user who interrupts the program notices no delay.
constexpr timeval waiting_interval{.tv_sec = 0, .tv_usec = 100'000};

[[noreturn]] void fail_to_open() {
  throw ComputationError("a socket to the worker program cannot be opened: " +
                         std::generic_category().message(errno));
}

Descriptor above_standard_streams(const Descriptor& descriptor) {
  const int number = ::fcntl(descriptor.number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (number < 0)
    fail_to_open();
  return Descriptor(number);
}

/// One descriptor as ancillary data, with the one byte of ordinary data that must go with it: see unix(7).
/// It points into itself, so it must not be copied.
struct DescriptorMessage {
  char byte = 0;
  iovec data{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};

  DescriptorMessage() {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  DescriptorMessage(const DescriptorMessage&) = delete;
};

} // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0)
    ::close(number_);
}

SocketPair make_socket_pair() {
  std::array<int, 2> numbers{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, numbers.data()) != 0)
    fail_to_open();
  const Descriptor local(numbers[0]);
  const Descriptor remote(numbers[1]);
  return {.local = above_standard_streams(local), .remote = above_standard_streams(remote)};
}

bool send_descriptor(const Descriptor& socket, const Descriptor& descriptor) {
  DescriptorMessage message;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = descriptor.number();
  std::memcpy(CMSG_DATA(control), &number, sizeof number);
  return TEMP_FAILURE_RETRY(::sendmsg(socket.number(), &message.header, MSG_NOSIGNAL)) == 1;
}

std::optional<Descriptor> receive_descriptor(const Descriptor& socket) {
  DescriptorMessage message;
  if (TEMP_FAILURE_RETRY(::recvmsg(socket.number(), &message.header, MSG_CMSG_CLOEXEC)) != 1)
    return std::nullopt;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  if (control == nullptr)
    return std::nullopt;
  int number = 0;
  std::memcpy(&number, CMSG_DATA(control), sizeof number);
  return Descriptor(number);
}

Channel::Channel(Descriptor socket, std::function<void()> while_waiting)
    : socket_(std::move(socket)), while_waiting_(std::move(while_waiting)) {
  if (while_waiting_)
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
      ::setsockopt(socket_.number(), SOL_SOCKET, option, &waiting_interval, sizeof waiting_interval);
}

Channel::~Channel() {
  ::shutdown(socket_.number(), SHUT_RDWR);
}

void Channel::send_message(std::string_view bytes) {
  const std::size_t size = bytes.size();
  write(reinterpret_cast<const char*>(&size), sizeof size);
  write(bytes.data(), size);
}

std::string Channel::receive_message() {
  std::size_t size = 0;
  read(reinterpret_cast<char*>(&size), sizeof size);
  std::string bytes(size, '\0');
  read(bytes.data(), size);
  return bytes;
}

void Channel::write(const char* bytes, std::size_t size) {
  std::size_t done = 0;
  while (done < size)
    done += bytes_moved(::send(socket_.number(), bytes + done, size - done, MSG_NOSIGNAL));
}

void Channel::read(char* bytes, std::size_t size) {
  std::size_t done = 0;
  while (done < size)
    done += bytes_moved(::recv(socket_.number(), bytes + done, size - done, 0));
}

std::size_t Channel::bytes_moved(long result) const {
  if (result > 0)
    return result;
  if (result == 0 || (errno != EAGAIN && errno != EINTR))
    throw ChannelClosed();
  if (while_waiting_)
    while_waiting_();
  return 0;
}

} // namespace pinncheck::inline support
