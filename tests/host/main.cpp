// A host of the library, for host_test.cpp. Its argument names what to try. It prints nothing unless that
// fails.

#include <pinncheck/pinncheck.h>

#include <dlfcn.h>
#include <mpi.h>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <thread>

namespace {

using namespace pinncheck;

void require(bool condition, const std::string& claim) {
  if (!condition)
    throw std::runtime_error("it is not true that " + claim);
}

/// Its solution is x.
Problem linear_problem() {
  return Problem::parse("equations = { u = 'laplacian(u) = 0' }\n"
                        "geometry = { a = 'rectangle([0, 0], [1, 1])' }\n"
                        "boundary = [{ on = 'all', conditions = ['u = x'] }]\n");
}

/// The network is x + 0.25, so it is off by 0.25 in L2.
void verify_shifted_network(Reference& reference) {
  const Network network = Network::from_layers({{2, 1, {1, 0}, {0.25}}}, "tanh");
  reference.refine_for({network});
  const double error = reference.verify(network).errors[0].norms.at(Norm::l2)->value;
  require(std::abs(error - 0.25) < 1e-9, "the error is 0.25");
}

void use_library() {
  Reference reference(linear_problem());
  verify_shifted_network(reference);
}

void try_sessions() {
  std::optional<Reference> kept;
  {
    const Session outer;
    { const Session inner(1); }
    kept.emplace(linear_problem());
    verify_shifted_network(*kept);
  }
  const Session later;
  use_library();
  verify_shifted_network(*kept);
  require(std::getenv("OMPI_MCA_btl") == nullptr, "the environment is as it was");
}

void try_own_mpi() {
  MPI_Init(nullptr, nullptr);
  {
    const Session session;
    use_library();
  }
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  require(is_finalized == 0, "MPI still runs");
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

void try_blas() {
  const auto get = reinterpret_cast<int (*)()>(::dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
  const auto set = reinterpret_cast<void (*)(int)>(::dlsym(RTLD_DEFAULT, "openblas_set_num_threads"));
  if (get == nullptr || set == nullptr)
    throw std::runtime_error("OpenBLAS is not loaded");
  set(3);
  const Session session;
  int during_call = 0;
  Reference reference(linear_problem(),
                      {.monitor = {.on_progress = [&](const std::string&) { during_call = get(); }}});
  verify_shifted_network(reference);
  require(during_call == 1 && get() == 3, "BLAS is serial during a call only");
}

void try_threads() {
  const Session session;
  std::exception_ptr error;
  std::thread other([&] {
    try {
      use_library();
    } catch (...) {
      error = std::current_exception();
    }
  });
  use_library();
  other.join();
  if (error)
    std::rethrow_exception(error);
}

/// Only the ranks that do not lead ask to stop.
void try_stop() {
  const Session session;
  bool should_stop = !Session::is_leader();
  Reference reference(linear_problem(), {.monitor = {.should_stop = [&] { return should_stop; }}});
  try {
    verify_shifted_network(reference);
    require(false, "all ranks stop");
  } catch (const Interrupted&) {
    should_stop = false;
  }
  verify_shifted_network(reference);

  int n_steps = 0;
  const auto after_five_steps = [&] { return !Session::is_leader() && ++n_steps == 5; };
  const TrainingRun run = train_network(reference.problem(), {.monitor = {.should_stop = after_five_steps}});
  require(run.is_interrupted && run.history.size() < 10, "all ranks stop training");
  reference.refine_for({run.network});
}

void require_refusal(const std::function<void()>& call, const std::string& what) {
  try {
    call();
  } catch (const InputError& error) {
    if (std::string(error.what()).find("different " + what) != std::string::npos)
      return;
  }
  require(false, "ranks with different " + what + " are refused");
}

void try_different_arguments() {
  const Session session;
  const double number = Session::is_leader() ? 0.25 : 0.5;
  const char* activation = Session::is_leader() ? "sin" : "tanh";
  Reference reference(linear_problem());
  reference.refine_to(1e-3);
  require_refusal(
      [&] {
        reference.refine_for({Network::from_layers({{2, 1, {number, 0}}}, "tanh")});
      },
      "networks");
  require_refusal(
      [&] {
        reference.refine_for({Network::from_layers({{2, 1, {1, 0}}, {1, 1, {1}}}, activation)});
      },
      "networks");
  require_refusal([&] { return reference.evaluate({number, 0.5}); }, "points");
  require_refusal([&] { return reference.problem().with("k", number); }, "definitions");
  require_refusal([&] { return Problem::parse("# " + std::to_string(number)); }, "problems");
}

void try_no_session() {
  try {
    use_library();
  } catch (const std::logic_error& error) {
    require(std::string(error.what()).find("Session") != std::string::npos, "the message names the mend");
    return;
  }
  require(false, "a call without a session throws");
}

} // namespace

int main(int argc, char** argv) {
  try {
    const std::map<std::string, void (*)()> trials{{"sessions", try_sessions},
                                                   {"own_mpi", try_own_mpi},
                                                   {"blas", try_blas},
                                                   {"threads", try_threads},
                                                   {"stop", try_stop},
                                                   {"no_session", try_no_session},
                                                   {"different_arguments", try_different_arguments}};
    trials.at(argc == 2 ? argv[1] : "")();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
