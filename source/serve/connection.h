#pragma once

// The server's end of its standard input and output.

#include "serve/message.h"

#include <memory>

namespace pinncheck::serve {

/// A thread of its own reads the input. So a request can be cancelled while it is worked on, and the process
/// ends soon after its client does, even within a factorisation. One may be made in a process.
class Connection {
public:
  /// From now on, whatever else is printed to standard output goes to standard error.
  Connection();

  /// Waits for one. Nothing once the input has ended. Throws an InputError for what is no message.
  std::optional<Message> next_request();
  /// Whether the client has given up the latest request, or has gone.
  [[nodiscard]] bool is_cancelled() const;

  /// Adds the id of the latest request, if there is one. Any thread may call these two.
  void send(Message message);
  /// Sends a question, and waits for its answer. Throws Interrupted if the request is cancelled.
  Message ask(Message question);

private:
  /// Shared with the reading thread, which ends only with the process.
  struct State;
  std::shared_ptr<State> state_;
};

} // namespace pinncheck::serve
