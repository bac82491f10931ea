#pragma once

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/string.hpp>

#include <functional>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <utility>

/// Messages between two processes of one machine, over a pair of Unix sockets. Both the library and the
/// worker program are built with this file: see worker.h.
namespace pinncheck::inline support {

/// Owns an open file descriptor.
class Descriptor {
public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

private:
  int number_;
};

struct SocketPair {
  Descriptor local;
  /// The end to hand to another process.
  Descriptor remote;
};

/// Two connected sockets, which `exec` closes. Neither takes the number of a standard stream that the process
/// has closed, where stray output would reach it. Throws ComputationError if the system has none left.
SocketPair make_socket_pair();

/// Gives the process at the other end of `socket` a copy of `descriptor`. False if that end is closed.
bool send_descriptor(const Descriptor& socket, const Descriptor& descriptor);
/// Waits for one. Nothing if the other end is closed.
std::optional<Descriptor> receive_descriptor(const Descriptor& socket);

/// The other end of a channel is closed, or its process has ended.
class ChannelClosed : public std::runtime_error {
public:
  ChannelClosed() : std::runtime_error("the other process has closed the channel") {}
};

/// Carries values that Boost.Serialization can store. Each must be received as the type that it was sent as.
/// Sending and receiving throw ChannelClosed, and never raise SIGPIPE. For one thread at a time.
class Channel {
public:
  /// `while_waiting` is called ten times a second while the other end is silent. It may throw to give up.
  explicit Channel(Descriptor socket, std::function<void()> while_waiting = {});
  /// The other end sees the channel closed, even if a third process has inherited this end.
  ~Channel();

  template <class Value>
  void send(const Value& value) {
    std::ostringstream stream;
    boost::archive::binary_oarchive(stream, boost::archive::no_header) << value;
    send_message(stream.view());
  }

  template <class Value>
  Value receive() {
    std::istringstream stream(receive_message());
    Value value{};
    boost::archive::binary_iarchive(stream, boost::archive::no_header) >> value;
    return value;
  }

private:
  /// A message is its length in bytes, and then those bytes.
  void send_message(std::string_view bytes);
  std::string receive_message();
  void write(const char* bytes, std::size_t size);
  void read(char* bytes, std::size_t size);
  /// The number of bytes that a call of ::send or ::recv has moved, given its result.
  [[nodiscard]] std::size_t bytes_moved(long result) const;

  Descriptor socket_;
  std::function<void()> while_waiting_;
};

} // namespace pinncheck::inline support
