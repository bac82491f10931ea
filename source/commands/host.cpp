#include "commands/host.h"

namespace pinncheck::commands {
namespace {

Host* current_host = nullptr;

} // namespace

Host::Host() {
  current_host = this;
}

Host::~Host() {
  current_host = nullptr;
}

Host* Host::current() {
  return current_host;
}

} // namespace pinncheck::commands
