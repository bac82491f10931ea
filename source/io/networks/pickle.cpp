#include "io/networks/pickle.h"

#include "io/networks/graph_error.h"
#include "io/stored_numbers.h"
#include "support/containers.h"

#include <climits>
#include <map>

namespace pinncheck::io {
namespace {

using Kind = PickleValue::Kind;

/// A tensor takes some twenty values, so this is far above any checkpoint. It keeps their memory to some 200
/// MB.
constexpr int max_values = 2'000'000;
/// Of a module's or a function's name. Without a limit, a small file could have one long string copied many
/// times.
constexpr int max_name_length = 200;

/// By the names under which Python's pickletools documents them.
enum class Opcode : unsigned char {
  // clang-format off
  stop = '.',
  // Scalars. A digit is the number of bytes of the value, or of its length.
  none = 'N', newtrue = 0x88, newfalse = 0x89,
  binint1 = 'K', binint2 = 'M', binint = 'J', long1 = 0x8a, long4 = 0x8b, binfloat = 'G',
  short_binstring = 'U', short_binbytes = 'C', short_binunicode = 0x8c,
  binstring = 'T', binbytes = 'B', binunicode = 'X',
  binunicode8 = 0x8d, binbytes8 = 0x8e, bytearray8 = 0x96,
  // Containers.
  empty_tuple = ')', empty_list = ']', empty_set = 0x8f, empty_dict = '}',
  tuple1 = 0x85, tuple2 = 0x86, tuple3 = 0x87, tuple = 't', frozenset = 0x91,
  append = 'a', appends = 'e', additems = 0x90, setitem = 's', setitems = 'u',
  // Objects.
  global = 'c', stack_global = 0x93, reduce = 'R', newobj = 0x81, newobj_ex = 0x92,
  binpersid = 'Q', build = 'b',
  // The machine's own state.
  proto = 0x80, frame = 0x95, mark = '(', pop = '0', pop_mark = '1',
  binput = 'q', long_binput = 'r', memoize = 0x94, binget = 'h', long_binget = 'j'
  // clang-format on
};

[[noreturn]] void refuse_damaged() {
  throw GraphError("its pickle is truncated or damaged. Save it again with torch.save");
}

/// Pickle's stack machine. An opcode takes its operands from the bytes that follow it, and from a stack of
/// values. A *mark* notes a height of the stack, so that one opcode can take all above it. The *memo* keeps
/// values under numbers, so that they can be pushed again.
class Unpickler {
public:
  explicit Unpickler(std::string_view bytes) : rest_(bytes) {}

  Pickle run() {
    while (true) {
      const auto opcode = static_cast<Opcode>(take_unsigned(1));
      if (opcode == Opcode::stop)
        return {.values = std::move(values_), .root = pop_one()};
      execute(opcode);
    }
  }

private:
  void execute(Opcode opcode) {
    switch (opcode) {
    case Opcode::none:
    case Opcode::newtrue:
    case Opcode::newfalse: push({.kind = Kind::other}); break;
    case Opcode::binint1: push_number(static_cast<double>(take_unsigned(1))); break;
    case Opcode::binint2: push_number(static_cast<double>(take_unsigned(2))); break;
    case Opcode::binint: push_number(decode(take(4), NumberType::int32)[0]); break;
    case Opcode::binfloat: push_number(decode(take(8), NumberType::float64, std::endian::big)[0]); break;
    case Opcode::long1: push_long(take_counted(1)); break;
    case Opcode::long4: push_long(take_counted(4)); break;
    case Opcode::short_binstring:
    case Opcode::short_binbytes:
    case Opcode::short_binunicode: push({.kind = Kind::text, .text = take_counted(1)}); break;
    case Opcode::binstring:
    case Opcode::binbytes:
    case Opcode::binunicode: push({.kind = Kind::text, .text = take_counted(4)}); break;
    case Opcode::binunicode8:
    case Opcode::binbytes8:
    case Opcode::bytearray8: push({.kind = Kind::text, .text = take_counted(8)}); break;

    case Opcode::empty_tuple:
    case Opcode::empty_list:
    case Opcode::empty_set: push({.kind = Kind::list}); break;
    case Opcode::empty_dict: push({.kind = Kind::dict}); break;
    case Opcode::tuple1: push({.kind = Kind::list, .items = pop(1)}); break;
    case Opcode::tuple2: push({.kind = Kind::list, .items = pop(2)}); break;
    case Opcode::tuple3: push({.kind = Kind::list, .items = pop(3)}); break;
    case Opcode::tuple:
    case Opcode::frozenset: push({.kind = Kind::list, .items = pop_to_mark()}); break;
    case Opcode::append: add_items(pop(1)); break;
    case Opcode::appends:
    case Opcode::additems: add_items(pop_to_mark()); break;
    case Opcode::setitem: add_entries(pop(2)); break;
    case Opcode::setitems: add_entries(pop_to_mark()); break;

    case Opcode::global: {
      const std::string_view module = take_line();
      push_global(module, take_line());
      break;
    }
    case Opcode::stack_global: {
      const std::vector<int> names = pop(2);
      push_global(values_[names[0]].text, values_[names[1]].text);
      break;
    }
    case Opcode::reduce:
    case Opcode::newobj: push({.kind = Kind::call, .items = pop(2)}); break;
    case Opcode::newobj_ex: push({.kind = Kind::call, .items = pop(3)}); break;
    case Opcode::binpersid: push({.kind = Kind::persistent, .items = pop(1)}); break;
    case Opcode::build: pop(1); break; // An object's state is of no use without its class.

    case Opcode::proto: take(1); break;
    case Opcode::frame: take(8); break;
    case Opcode::mark: marks_.push_back(count(stack_)); break;
    case Opcode::pop: pop(1); break;
    case Opcode::pop_mark: pop_to_mark(); break;
    case Opcode::binput: memo_[take_unsigned(1)] = top(); break;
    case Opcode::long_binput: memo_[take_unsigned(4)] = top(); break;
    case Opcode::memoize: memo_.try_emplace(memo_.size(), top()); break;
    case Opcode::binget: push_from_memo(take_unsigned(1)); break;
    case Opcode::long_binget: push_from_memo(take_unsigned(4)); break;
    default: refuse_damaged();
    }
  }

  std::string_view take(std::size_t n_bytes) {
    if (n_bytes > rest_.size())
      refuse_damaged();
    const std::string_view taken = rest_.substr(0, n_bytes);
    rest_.remove_prefix(n_bytes);
    return taken;
  }

  /// Little-endian.
  std::size_t take_unsigned(int n_bytes) {
    std::size_t value = 0;
    for (int k = 0; k < n_bytes; ++k)
      value |= std::size_t{static_cast<unsigned char>(take(1)[0])} << (CHAR_BIT * k);
    return value;
  }

  /// A length, and then that many bytes.
  std::string take_counted(int length_bytes) { return std::string(take(take_unsigned(length_bytes))); }

  std::string_view take_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return line;
  }

  void push(PickleValue value) {
    if (count(values_) > max_values)
      throw GraphError("its pickle holds more values than the limit. Save the model's state dict alone");
    values_.push_back(std::move(value));
    stack_.push_back(count(values_) - 1);
  }

  void push_number(double number) { push({.kind = Kind::number, .number = number}); }

  /// An integer of any length, little-endian and in two's complement.
  void push_long(std::string bytes) {
    if (bytes.size() > sizeof(std::int64_t)) {
      push({.kind = Kind::other});
      return;
    }
    const bool is_negative = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0;
    bytes.resize(sizeof(std::int64_t), is_negative ? '\xFF' : '\0');
    push_number(decode(bytes, NumberType::int64)[0]);
  }

  void push_global(std::string_view module, std::string_view name) {
    push({.kind = Kind::global,
          .text = std::string(module.substr(0, max_name_length)) + "." +
                  std::string(name.substr(0, max_name_length))});
  }

  void push_from_memo(std::size_t number) {
    if (!memo_.contains(number))
      refuse_damaged();
    stack_.push_back(memo_.at(number));
  }

  /// The uppermost values, in the order in which they were pushed.
  std::vector<int> pop(int n_values) {
    if (n_values < 0 || n_values > count(stack_))
      refuse_damaged();
    std::vector<int> popped(stack_.end() - n_values, stack_.end());
    stack_.resize(stack_.size() - n_values);
    return popped;
  }

  int pop_one() { return pop(1)[0]; }

  std::vector<int> pop_to_mark() {
    if (marks_.empty())
      refuse_damaged();
    const int height = marks_.back();
    marks_.pop_back();
    return pop(count(stack_) - height);
  }

  [[nodiscard]] int top() const {
    if (stack_.empty())
      refuse_damaged();
    return stack_.back();
  }

  void add_items(const std::vector<int>& items) { append(values_[top()].items, items); }

  void add_entries(const std::vector<int>& keys_and_values) {
    for (int k = 0; k + 1 < count(keys_and_values); k += 2)
      values_[top()].entries.push_back({.key = keys_and_values[k], .value = keys_and_values[k + 1]});
  }

  std::string_view rest_;
  std::vector<PickleValue> values_;
  /// The stack and the memo hold indices into `values_`.
  std::vector<int> stack_;
  std::vector<int> marks_;
  std::map<std::size_t, int> memo_;
};

} // namespace

Pickle read_pickle(std::string_view bytes) {
  return Unpickler(bytes).run();
}

} // namespace pinncheck::io
