#pragma once

namespace pinncheck::inline support {

/// While it lives, OpenBLAS uses one thread. Our threads call BLAS, so its own would only be in their way.
/// The destructor restores the host's setting. With another BLAS it does nothing.
class SerialBlas {
public:
  SerialBlas();
  ~SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;

private:
  int previous_threads_;
};

} // namespace pinncheck::inline support
