#include "front.h"

#include "serve/server.h"

namespace {

using namespace pinncheck;

constexpr const char* overview = R"(Examples:
  pinncheck init
  pinncheck verify problem.toml network.onnx
  pinncheck verify problem.toml network.onnx --require l2.relative=1e-3
  pinncheck solve problem.toml --at points.csv --out results
  pinncheck fit problem.toml
  pinncheck coercivity problem.toml
  pinncheck certify problem.toml network.onnx
  pinncheck stability problem.toml network.onnx
  pinncheck train problem.toml -o network.onnx
  pinncheck eval network.onnx --at points.csv --order 2

Exit status: 0 done; 1 a requirement is not met; 2 bad input; 3 no answer was reached.
'pinncheck COMMAND --help' lists a command's options. The manual starts at docs/tutorial.md.)";

/// Adds a command with the options that all share. Its own go into the struct that is returned.
template <class Options>
std::pair<CLI::App*, Options*> add_command(CLI::App& app, Call& call, Outcome (*function)(const Options&),
                                           const std::string& name, const std::string& summary,
                                           const std::string& examples) {
  const auto options = std::make_shared<Options>();
  CLI::App* command = app.add_subcommand(name, summary)->footer("Examples:\n" + examples);
  add_shared_options(*command, call);
  command->add_option("--out", options->out, "Write the report, its figures and the JSON to this folder")
      ->type_name("DIR");
  command->callback([=, &call] {
    call.needs_session = requires {
      options->problem;
    };
    call.run = [=] { return function(*options); };
  });
  return {command, options.get()};
}

void add_problem(CLI::App& command, ProblemOptions& options) {
  command
      .add_option("PROBLEM", options.file,
                  "The problem file (TOML): equations, domain and conditions. 'pinncheck init' writes one")
      ->required()
      ->type_name("");
  command.add_option("--mesh", options.mesh, "Use this mesh in place of the file's domain")
      ->type_name("FILE");
  command
      .add_option("--set", options.definitions,
                  "Give an entry of [define] or [unknown] another value; repeatable")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command
      .add_option("--max-unknowns", options.max_unknowns,
                  "Limit the unknowns of the finite element reference, to save time and memory")
      ->transform(whole_number())
      ->check(CLI::Range(1LL, 2'000'000'000LL))
      ->option_text("N");
}

void add_activation(CLI::App& command, std::string& activation) {
  command
      .add_option("--activation", activation,
                  "For a file of weights, which does not name it: tanh, sin, sigmoid, silu, gelu, gelu_tanh, "
                  "softplus, elu or relu")
      ->type_name("NAME");
}

constexpr auto network_formats =
    "The trained network: .onnx, .keras, or weights (.pt, .safetensors, .npz, .msgpack, .weights.h5)";

void add_network(CLI::App& command, std::filesystem::path& network) {
  command.add_option("NETWORK", network, network_formats)->type_name("");
}

void add_seed(CLI::App& command, unsigned long long& seed) {
  command.add_option("--seed", seed, "The seed of the random numbers (default: 0)")
      ->transform(whole_number())
      ->check(CLI::NonNegativeNumber)
      ->option_text("N");
}

void add_sweep(CLI::App& command, std::vector<std::string>& sweeps, const std::string& help) {
  command
      .add_option("--sweep", sweeps, help + ". VALUES are FROM:TO:COUNT, FROM:TO:COUNT:log, or a list A,B,C")
      ->type_name("NAME=VALUES")
      ->allow_extra_args(false);
}

void add_figures(CLI::App& command, FigureOptions& figures) {
  command
      .add_option(
          "--line", figures.lines,
          "With --out: draw curves along a line, such as y=0.5 or t=1, or from point to point as 0,0:1,1; "
          "repeatable")
      ->type_name("LINE")
      ->allow_extra_args(false);
  command
      .add_option("--slice", figures.slices, "With --out, in 3D: draw on a plane, such as z=0.5; repeatable")
      ->type_name("PLANE")
      ->allow_extra_args(false);
}

void add_verify(CLI::App& app, Call& call) {
  const auto [command, options] = add_command(
      app, call, verify, "verify", "Estimate a network's true error, against a finite element solution",
      "  pinncheck verify problem.toml network.onnx --out results\n"
      "  pinncheck verify problem.toml network.onnx --set k=2 --require p.c0.value=0.01\n"
      "  pinncheck verify problem.toml network.onnx --sweep eps=1e-3:1:4:log --sweep k=1,2,5\n"
      "  pinncheck verify problem.toml runs/*/seed*.onnx --group 'runs/([^/]+)/' --out results\n"
      "  pinncheck verify problem.toml network.onnx --line y=0.5 --out results");
  add_problem(*command, options->problem);
  command
      ->add_option("NETWORK", options->networks,
                   std::string(network_formats) +
                       ". Several are compared and ranked. It may also be a .csv of predictions; or, if the "
                       "problem file has [network.parts], their folder or nothing")
      ->type_name("");
  command
      ->add_option("--require", options->requirements,
                   "Exit 1 unless this holds, as in l2.relative=1e-3 or drag.relative=0.01; repeatable")
      ->type_name("[FIELD.]NORM.value|relative=LIMIT")
      ->allow_extra_args(false);
  add_sweep(
      *command, options->further_sweeps,
      "Repeat for each value of an entry of [define], and give the mean and the worst case; repeatable, "
      "for a grid");
  command
      ->add_option(
          "--group", options->group,
          "Give the mean and the spread of each group of networks, such as the seeds of one method. The "
          "part of a path in parentheses names its group")
      ->type_name("REGEX");
  add_figures(*command, options->figures);
  command->add_option("--within", options->within, "Measure errors only where this holds, as in \"x > 0.5\"")
      ->type_name("COMPARISON");
  command
      ->add_option("--times", options->times,
                   "With time: list the error at this many evenly spaced times (default: 21)")
      ->transform(whole_number())
      ->type_name("N");
  command
      ->add_option(
          "--confirm", options->confirm,
          "Stop unless pinncheck reproduces these predictions of yours; it catches a forgotten transform")
      ->type_name("PREDICTIONS.csv");
  command
      ->add_option(
          "--learned", options->learned,
          "Solve the reference with the coefficient field NAME that the network has learned; repeatable")
      ->type_name("NAME")
      ->allow_extra_args(false);
  add_activation(*command, options->problem.activation);
}

void add_coercivity(CLI::App& app, Call& call) {
  const auto [command, options] =
      add_command(app, call, coercivity, "coercivity",
                  "Compute the coercivity, continuity and inf-sup constants of the operator",
                  "  pinncheck coercivity problem.toml --sweep k=0:10:11\n"
                  "  pinncheck coercivity problem.toml --norm weighted --require alpha=0.1\n"
                  "  pinncheck coercivity stokes.toml --discrete v=2,p=1 --refine 2\n"
                  "  pinncheck coercivity heat.toml --set t=0.5    (the spatial operator at that time)\n"
                  "  pinncheck coercivity mesh.msh --norm l2    (the Laplacian's least eigenvalue)");
  add_problem(*command, options->problem);
  command
      ->add_option("--norm", options->norm,
                   "h1, h1_semi, l2, h2, hcurl, or a name in [norms] (default: h1; h2 for order four, hcurl "
                   "for curl-curl)")
      ->type_name("NAME");
  command
      ->add_option("--at-network", options->at_network,
                   "Linearise a nonlinear operator at this network, and not at the solution")
      ->type_name("NETWORK");
  add_activation(*command, options->problem.activation);
  add_sweep(
      *command, options->further_sweeps,
      "Repeat for each value of an entry of [define], and find where coercivity is lost; twice for a map");
  add_figures(*command, options->figures);
  command
      ->add_option("--discrete", options->discrete,
                   "Give the constants of one finite element space on your mesh: a degree such as 2 or dg1, "
                   "or v=2,p=1 by field")
      ->type_name("DEGREE");
  command
      ->add_option("--refine", options->refine, "With --discrete: refine the mesh uniformly this many times")
      ->transform(whole_number())
      ->type_name("N");
  command
      ->add_option("--modes", options->modes,
                   "List this many of the smallest eigenvalues, and draw their eigenfunctions")
      ->transform(whole_number())
      ->type_name("N");
  command
      ->add_option("--at", options->points, "Give the values of the eigenfunction of alpha at these points")
      ->type_name("POINTS.csv");
  command
      ->add_option("--require", options->requirements,
                   "Exit 1 unless this holds, as in alpha=0.1 for at least that; repeatable")
      ->type_name("CONSTANT=LIMIT")
      ->allow_extra_args(false);
}

void add_certify(CLI::App& app, Call& call) {
  const auto [command, options] =
      add_command(app, call, certify, "certify", "Prove bounds on a network's residuals and error",
                  "  pinncheck certify problem.toml network.onnx --require u.l2=1e-2");
  add_problem(*command, options->problem);
  add_network(*command, options->network);
  command->add_option("--gap", options->gap, "The wanted ratio of upper to lower bounds (default: 1.02)")
      ->type_name("RATIO");
  command
      ->add_option("--time-limit", options->time_limit,
                   "Stop after this time, with bounds that are wider and still hold (default: 150)")
      ->type_name("SECONDS");
  command
      ->add_option(
          "--require", options->requirements,
          "Exit 0 if this limit is proven, as in u.l2=0.01; 1 if it is disproven, and else 3; repeatable")
      ->type_name("FIGURE=LIMIT")
      ->allow_extra_args(false);
  add_activation(*command, options->problem.activation);
}

void add_stability(CLI::App& app, Call& call) {
  const auto [command, options] =
      add_command(app, call, stability, "stability",
                  "Show how far the loss can be trusted, and what would improve the network",
                  "  pinncheck stability problem.toml network.onnx --shape \"x*y\" --confidence 0.99");
  add_problem(*command, options->problem);
  add_network(*command, options->network);
  add_seed(*command, options->seed);
  command
      ->add_option("--tolerance", options->tolerance,
                   "The change of the loss that counts as negligible (default: 1e-3)")
      ->type_name("EPS");
  command
      ->add_option("--confidence", options->confidence,
                   "The confidence of the probabilistic bounds (default: 0.95)")
      ->type_name("P");
  command
      ->add_option("--shape", options->shape,
                   "Perturb the network by a multiple of this function, as well as by sines")
      ->type_name("EXPRESSION");
  command
      ->add_option("--time-limit", options->time_limit,
                   "The time for proving the maximum of each residual (default: 60)")
      ->type_name("SECONDS");
  add_activation(*command, options->problem.activation);
}

void add_train(CLI::App& app, Call& call) {
  const auto [command, options] =
      add_command(app, call, train, "train", "Train a PINN for the problem, and write it as ONNX",
                  "  pinncheck train problem.toml -o network.onnx --widths 32,32 --seed 1");
  add_problem(*command, options->problem);
  command->add_option("-o,--output", options->network, "The network to write")
      ->required()
      ->type_name("FILE.onnx");
  add_seed(*command, options->seed);
  command->add_option("--widths", options->widths, "The widths of the hidden layers (default: 20,20,20)")
      ->delimiter(',')
      ->transform(whole_number())
      ->allow_extra_args(false)
      ->option_text("N,N,...");
  command
      ->add_option("--activation", options->problem.activation,
                   "tanh (default), sin, sigmoid, softplus, silu, gelu")
      ->type_name("NAME");
  const auto add = [&own = *command](const char* name, auto& value, const char* kind, const char* help) {
    return own.add_option(name, value, help)->type_name(kind);
  };
  const auto add_whole = [&](const char* name, auto& value, const char* kind, const char* help) {
    add(name, value, kind, help)->transform(whole_number());
  };
  add_whole("--points", options->points, "N",
            "Collocation points inside the domain (default: from [loss], or 1000)");
  add_whole("--boundary-points", options->boundary_points, "N",
            "Points on the boundary (default: from [loss], or 200)");
  add_whole("--initial-points", options->initial_points, "N",
            "With time: points for the initial conditions (default: from [loss], or 200)");
  add("--residual-weight", options->residual_weight, "W",
      "The weight of the equations in the loss (default: from [loss], or 1)");
  add("--boundary-weight", options->boundary_weight, "W", "That of the boundary conditions (likewise)");
  add("--initial-weight", options->initial_weight, "W", "That of the initial conditions (likewise)");
  add("--data-weight", options->data_weight, "W", "That of the measured data (likewise)");
  add("--design", options->design, "NAME", "How the points are drawn: sobol (default), latin, random");
  add_whole("--sobolev-order", options->sobolev_order, "S",
            "Add the residuals' derivatives up to this order to the loss (default: 0)");
  add_whole("--adam-steps", options->adam_steps, "N", "The steps of Adam, which comes first (default: 1000)");
  add("--learning-rate", options->learning_rate, "R", "The learning rate of Adam (default: 1e-3)");
  add("--optimizer", options->optimizer, "NAME",
      "The optimiser after Adam: gauss-newton, lbfgs, or auto to choose by size (default)");
  add_whole("--steps", options->steps, "N", "The steps of that optimiser (default: 200, or 5000 of L-BFGS)");
}

void add_solve(CLI::App& app, Call& call) {
  const auto [command, options] =
      add_command(app, call, solve, "solve", "Compute the finite element solution alone, without a network",
                  "  pinncheck solve problem.toml --at points.csv --tolerance 1e-8");
  add_problem(*command, options->problem);
  command->add_option("--at", options->points, "Give values, gradients and quantities at these points")
      ->type_name("POINTS.csv");
  add_figures(*command, options->figures);
  command->add_option("--tolerance", options->tolerance, "The relative L2 error to aim for (default: 1e-5)")
      ->type_name("T");
}

void add_fit(CLI::App& app, Call& call) {
  const auto [command, options] = add_command(
      app, call, fit, "fit", "Solve an inverse problem: fit the [unknown] constants to the data under [loss]",
      "  pinncheck fit problem.toml\n  pinncheck fit problem.toml --set k=0.1    (another start)");
  add_problem(*command, options->problem);
  command
      ->add_option("--tolerance", options->tolerance,
                   "The relative error that the discretisation may add to a constant (default: 1e-4)")
      ->type_name("T");
}

void add_eval(CLI::App& app, Call& call) {
  const auto [command, options] =
      add_command(app, call, eval, "eval", "Evaluate a network and its derivatives",
                  "  pinncheck eval network.onnx --at points.csv --order 2 --json");
  add_network(*command, options->network);
  command->add_option("--at", options->points, "The network's inputs, one point a row")
      ->required()
      ->type_name("POINTS.csv");
  command->add_option("--order", options->order, "Derivatives up to this order, at most 4 (default: 0)")
      ->transform(whole_number())
      ->type_name("N");
  add_activation(*command, options->activation);
}

void add_init(CLI::App& app, Call& call) {
  const auto [command, options] =
      add_command(app, call, init, "init", "Write a problem file to start from",
                  "  pinncheck init heat.toml\n  pinncheck init burgers.toml --time");
  command->add_flag("--time", options->time, "Write a problem with time");
  command->add_option("FILE", options->file, "Its name (default: problem.toml)")->type_name("");
}

/// All but `serve`, which runs these for its client.
void add_commands(CLI::App& app, Call& call) {
  app.footer(overview)->require_subcommand(0, 1);
  add_verify(app, call);
  add_solve(app, call);
  add_fit(app, call);
  add_coercivity(app, call);
  add_certify(app, call);
  add_stability(app, call);
  add_train(app, call);
  add_eval(app, call);
  add_init(app, call);
}

void describe(CLI::App& app, Call& call) {
  add_commands(app, call);
  app.add_subcommand("serve", "Answer requests on standard input and output, as for the Python package")
      ->footer("The manual's serve.md describes the requests.")
      ->callback([&call] {
        serve::leave_launcher();
        call.run = [] {
          return serve::run_server(
              [](const auto& arguments) { return run_arguments(arguments, add_commands); });
        };
      });
}

} // namespace

int main(int argc, char** argv) {
  return run_program(argc, argv, "pinncheck",
                     "pinncheck tells you how wrong a physics-informed neural network is.", describe);
}
