#include "io/networks/pickle.h"

#include "io/networks/symbolic_array.h"
#include "io/stored_numbers.h"
#include "support/containers.h"

#include <map>
#include <utility>

namespace pinncheck::io {
namespace {

using Kind = Pickled::Kind;

constexpr int most_values = 2'000'000;

/// Python's pickletools documents the opcodes.
class Unpickler {
public:
  explicit Unpickler(std::string_view bytes) : rest_(bytes) {}

  Pickle run() {
    for (char code = take(1)[0]; code != '.'; code = take(1)[0])
      if (!scalar(code) && !container(code) && !object(code) && !bookkeeping(code))
        damaged();
    return {std::move(values_), pop()};
  }

private:
  [[noreturn]] static void damaged() {
    throw GraphError("its pickle is truncated or damaged. Save it again with torch.save");
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size())
      damaged();
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::size_t unsigned_number(int size) {
    std::size_t value = 0;
    for (int k = 0; k < size; ++k)
      value |= std::size_t{static_cast<unsigned char>(take(1)[0])} << (8 * k);
    return value;
  }

  std::string line() {
    std::string text(take(rest_.find('\n')));
    take(1);
    return text;
  }

  bool push(Pickled value) {
    if (count(values_) > most_values)
      throw GraphError("its pickle holds more values than the limit. Save the model's state dict alone");
    values_.push_back(std::move(value));
    stack_.push_back(count(values_) - 1);
    return true;
  }

  std::vector<int> pop_down_to(int size) {
    if (size < 0 || size > count(stack_))
      damaged();
    std::vector<int> popped(stack_.begin() + size, stack_.end());
    stack_.resize(size);
    return popped;
  }
  std::vector<int> pop(int size) { return pop_down_to(count(stack_) - size); }
  int pop() { return pop(1)[0]; }
  int top() { return stack_.emplace_back(pop()); }

  std::vector<int> pop_to_mark() {
    if (marks_.empty())
      damaged();
    const int size = marks_.back();
    marks_.pop_back();
    return pop_down_to(size);
  }

  bool push_text(int size_bytes) {
    return push({Kind::text, 0, std::string(take(unsigned_number(size_bytes)))});
  }

  bool long_integer(int size_bytes) {
    std::string bytes(take(unsigned_number(size_bytes)));
    bytes.resize(std::max<std::size_t>(8, bytes.size()),
                 !bytes.empty() && (bytes.back() & 0x80) != 0 ? '\xFF' : '\0');
    return push({bytes.size() == 8 ? Kind::number : Kind::other, decode(bytes, NumberType::int64)[0]});
  }

  bool scalar(char code) {
    switch (code) {
    case 'N':
    case '\x88':
    case '\x89': return push({});
    case 'K': return push({Kind::number, static_cast<double>(unsigned_number(1))});
    case 'M': return push({Kind::number, static_cast<double>(unsigned_number(2))});
    case 'J': return push({Kind::number, decode(take(4), NumberType::int32)[0]});
    case 'G': return push({Kind::number, decode(take(8), NumberType::float64, true)[0]});
    case '\x8a': return long_integer(1);
    case '\x8b': return long_integer(4);
    case 'U':
    case 'C':
    case '\x8c': return push_text(1);
    case 'X':
    case 'T':
    case 'B': return push_text(4);
    case '\x8d':
    case '\x8e':
    case '\x96': return push_text(8);
    default: return false;
    }
  }

  bool add_items(const std::vector<int>& items) {
    append(values_[top()].items, items);
    return true;
  }

  bool add_entries(const std::vector<int>& items) {
    for (int k = 0; k + 1 < count(items); k += 2)
      values_[top()].entries.emplace_back(items[k], items[k + 1]);
    return true;
  }

  bool container(char code) {
    switch (code) {
    case ')':
    case ']':
    case '\x8f': return push({Kind::list});
    case '}': return push({Kind::dict});
    case '\x85':
    case '\x86':
    case '\x87': return push({.kind = Kind::list, .items = pop(code - '\x84')});
    case 't':
    case '\x91': return push({.kind = Kind::list, .items = pop_to_mark()});
    case 'a': return add_items(pop(1));
    case 'e':
    case '\x90': return add_items(pop_to_mark());
    case 's': return add_entries(pop(2));
    case 'u': return add_entries(pop_to_mark());
    default: return false;
    }
  }

  bool object(char code) {
    switch (code) {
    case 'c': {
      const std::string module = line();
      return push({Kind::global, 0, module + "." + line()});
    }
    case '\x93': {
      const std::vector<int> names = pop(2);
      return push({Kind::global, 0,
                   values_[names[0]].text.substr(0, 200) + "." + values_[names[1]].text.substr(0, 200)});
    }
    case 'R':
    case '\x81': return push({.kind = Kind::call, .items = pop(2)});
    case '\x92': return push({.kind = Kind::call, .items = pop(3)});
    case 'Q': return push({.kind = Kind::persistent, .items = pop(1)});
    case 'b': pop(); return true; // An object's state is of no use without its class.
    default: return false;
    }
  }

  bool bookkeeping(char code) {
    switch (code) {
    case '\x80': take(1); break;
    case '\x95': take(8); break;
    case '(': marks_.push_back(count(stack_)); break;
    case '0': pop(); break;
    case '1': pop_to_mark(); break;
    case 'q':
    case 'r': memo_[unsigned_number(code == 'q' ? 1 : 4)] = top(); break;
    case '\x94': memo_.try_emplace(memo_.size(), top()); break;
    case 'h':
    case 'j': {
      const auto found = memo_.find(unsigned_number(code == 'h' ? 1 : 4));
      if (found == memo_.end())
        damaged();
      stack_.push_back(found->second);
      break;
    }
    default: return false;
    }
    return true;
  }

  std::string_view rest_;
  std::vector<Pickled> values_;
  std::vector<int> stack_;
  std::vector<int> marks_;
  std::map<std::size_t, int> memo_;
};

} // namespace

Pickle read_pickle(std::string_view bytes) {
  return Unpickler(bytes).run();
}

} // namespace pinncheck::io
