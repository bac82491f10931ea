#include "expression/parser.h"

#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <optional>

namespace pinncheck::inline expression {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
bool continues_name(char c) {
  return starts_name(c) || is_digit(c);
}

/// Recursive descent with Python's precedence, loosest first: or, and, not, comparisons, + -, * /, unary
/// minus, powers, indices.
class Parser {
public:
  explicit Parser(const SourceText& source) : source_(source), text_(source.text) {
    if (count(text_) > limits::expression_length)
      fail_in(source, fmt::format("this is longer than the limit of {} characters. Move parts into [define].",
                                  limits::expression_length));
  }

  Postfix expression() {
    disjunction();
    finish();
    return std::move(terms_);
  }

  Postfix equation() {
    disjunction();
    const auto sign = accept({"="});
    if (!sign && position_ == count(text_))
      fail_at(source_, position_, "this needs both sides, joined by one '=', as in 'u = 0'.");
    if (!sign)
      unexpected("an operator or '='");
    disjunction();
    emit(*sign, 2);
    finish();
    return std::move(terms_);
  }

private:
  [[nodiscard]] char at(int offset) const { return offset < count(text_) ? text_[offset] : '\0'; }

  char peek() {
    while (at(position_) == ' ' || at(position_) == '\t' || at(position_) == '\n' || at(position_) == '\r')
      ++position_;
    return at(position_);
  }

  std::optional<Term> accept(std::initializer_list<std::string_view> signs) {
    peek();
    for (const std::string_view sign : signs) {
      const int end = position_ + count(sign);
      if (text_.compare(position_, sign.size(), sign) != 0 ||
          (starts_name(sign.front()) && continues_name(at(end))))
        continue;
      Term term{.kind = Term::Kind::call, .text = std::string(sign), .offset = position_};
      position_ = end;
      return term;
    }
    return std::nullopt;
  }

  void emit(Term term, int operands) {
    term.operands = operands;
    terms_.push_back(std::move(term));
  }

  [[noreturn]] void unexpected(std::string_view wanted) {
    const char c = peek();
    if (position_ >= count(text_))
      fail_at(source_, position_, fmt::format("the expression ends where {} should follow.", wanted));
    if (static_cast<unsigned char>(c) >= 0x80)
      fail_at(source_, position_,
              "this character is not ASCII. Retype it: '-' for minus, '*' for times, '^2' for a square, and "
              "Latin letters in names.");
    if (c == '=')
      fail_at(source_, position_,
              "'=' may not stand here. An equation has exactly one; to compare, write '=='.");
    const bool operand = continues_name(c) || c == '(';
    fail_at(source_, position_,
            fmt::format("expected {} here.{}", wanted, operand ? " Write '*' between factors." : ""));
  }

  void finish() {
    peek();
    if (position_ < count(text_))
      unexpected("an operator");
  }

  void left_associative(std::initializer_list<std::string_view> signs, void (Parser::*operand)()) {
    (this->*operand)();
    while (const auto sign = accept(signs)) {
      (this->*operand)();
      emit(*sign, 2);
    }
  }

  void nested(void (Parser::*rule)()) {
    if (++depth_ > limits::nesting)
      fail_at(source_, position_,
              fmt::format("this is nested more than {} deep. Move parts into [define].", limits::nesting));
    (this->*rule)();
    --depth_;
  }

  void disjunction() { left_associative({"or"}, &Parser::conjunction); }
  void conjunction() { left_associative({"and"}, &Parser::negation); }
  void sum() { left_associative({"+", "-"}, &Parser::product); }
  void product() { left_associative({"*", "/", "&"}, &Parser::signed_power); }

  void negation() {
    const auto sign = accept({"not"});
    if (!sign)
      return comparison();
    nested(&Parser::negation);
    emit(*sign, 1);
  }

  /// `a < b < c` means `a < b and b < c`.
  void comparison() {
    sum();
    Postfix middle;
    while (const auto sign = accept({"<=", ">=", "==", "!=", "<", ">"})) {
      terms_.insert(terms_.end(), middle.begin(), middle.end());
      const int start = count(terms_);
      sum();
      const bool chained = !middle.empty();
      middle.assign(terms_.begin() + start, terms_.end());
      if (chained && middle.size() > 10000)
        fail_at(source_, sign->offset, "this chain of comparisons is too long. Join them with 'and'.");
      emit(*sign, 2);
      if (chained)
        emit({.kind = Term::Kind::call, .text = "and", .offset = sign->offset}, 2);
    }
  }

  void signed_power() {
    if (auto sign = accept({"-", "+"})) {
      nested(&Parser::signed_power);
      if (sign->text == "-")
        emit({.kind = Term::Kind::call, .text = "unary -", .offset = sign->offset}, 1);
      return;
    }
    indexed();
    if (const auto sign = accept({"^", "**"})) {
      nested(&Parser::signed_power);
      emit({.kind = Term::Kind::call, .text = "^", .offset = sign->offset}, 2);
    }
  }

  void indexed() {
    primary();
    while (const auto bracket = accept({"["})) {
      nested(&Parser::disjunction);
      if (!accept({"]"}))
        unexpected("']' (a matrix entry is m[i][j])");
      emit({.kind = Term::Kind::call, .text = "[]", .offset = bracket->offset}, 2);
    }
  }

  int items_until(std::string_view closing) {
    int items = 0;
    do {
      nested(&Parser::disjunction);
      ++items;
    } while (accept({","}));
    if (!accept({closing}))
      unexpected(fmt::format("'{}'", closing));
    return items;
  }

  void primary() {
    const char c = peek();
    const int start = position_;
    if (is_digit(c) || (c == '.' && is_digit(at(start + 1)))) {
      number();
    } else if (starts_name(c)) {
      name_or_call();
    } else if (accept({"["})) {
      const int items = items_until("]");
      emit({.kind = Term::Kind::list, .offset = start}, items);
    } else if (accept({"("})) {
      if (items_until(")") != 1)
        fail_at(source_, start,
                "a vector needs square brackets, as in [1, 2], and a number a decimal point.");
    } else {
      unexpected("a number, a name or a bracket");
    }
  }

  void number() {
    const int start = position_;
    while (is_digit(at(position_)) || at(position_) == '.')
      ++position_;
    const int digits = position_ + (at(position_ + 1) == '-' || at(position_ + 1) == '+' ? 2 : 1);
    if ((at(position_) == 'e' || at(position_) == 'E') && is_digit(at(digits)))
      for (position_ = digits; is_digit(at(position_));)
        ++position_;
    const auto value = parse_number(std::string_view(text_).substr(start, position_ - start));
    if (!value)
      fail_at(source_, start, "this is not a number that double precision can hold.");
    emit({.number = *value, .offset = start}, 0);
  }

  void name_or_call() {
    const int start = position_;
    while (continues_name(at(position_)))
      ++position_;
    const std::string name = text_.substr(start, position_ - start);
    if (at(position_) == '.' && starts_name(at(position_ + 1)))
      fail_at(source_, start, fmt::format("names have no module here. Leave out '{}.'", name));
    if (!accept({"("}))
      return emit({.kind = Term::Kind::name, .text = name, .offset = start}, 0);
    if (name == "region")
      return region(start);
    const int operands = items_until(")");
    emit({.kind = Term::Kind::call, .text = name, .offset = start}, operands);
  }

  void region(int start) {
    const char quote = peek();
    const bool quoted = quote == '"' || quote == '\'';
    const int first = position_ + (quoted ? 1 : 0);
    const auto end = quoted ? text_.find(quote, first) : text_.find_first_not_of("0123456789", first);
    if (end == std::string::npos || static_cast<int>(end) == first)
      fail_at(source_, position_, "region takes a name in quotes, as in region(\"steel\"), or an id.");
    position_ = static_cast<int>(end) + (quoted ? 1 : 0);
    if (!accept({")"}))
      unexpected("')'");
    emit({.kind = Term::Kind::region, .text = text_.substr(first, end - first), .offset = start}, 0);
  }

  const SourceText& source_;
  const std::string& text_;
  int position_ = 0;
  int depth_ = 0;
  Postfix terms_;
};

} // namespace

Postfix parse_expression(const SourceText& source) {
  return Parser(source).expression();
}

Postfix parse_equation(const SourceText& source) {
  return Parser(source).equation();
}

bool is_name(const std::string& text) {
  return !text.empty() && starts_name(text.front()) && std::all_of(text.begin(), text.end(), continues_name);
}

} // namespace pinncheck::inline expression
