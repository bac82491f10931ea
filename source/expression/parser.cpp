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

/// How many terms the chains of comparisons in one text may repeat in all. A chain within the middle of
/// another doubles the number, so a short text could exhaust the memory. Without such nesting a term is
/// repeated at most once, and takes at least one character.
constexpr int max_repeated_terms = limits::expression_length;

// Unlike those of <cctype>, these do not depend on the locale.
bool is_ascii(char c) {
  return static_cast<unsigned char>(c) < 0x80;
}
bool is_space(char c) {
  return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}
bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
bool continues_name(char c) {
  return starts_name(c) || is_digit(c);
}

/// Recursive descent, with one member function for each line of this grammar. Operators bind as in Python,
/// but '^' is a power, and '&' binds as a product does. {} means any number of times, and [] at most once.
///
///   disjunction   conjunction {"or" conjunction}
///   conjunction   negation {"and" negation}
///   negation      "not" negation | comparison
///   comparison    sum {("<=" | ">=" | "==" | "!=" | "<" | ">") sum}
///   sum           product {("+" | "-") product}
///   product       signed_power {("*" | "/" | "&") signed_power}
///   signed_power  ("-" | "+") signed_power | indexed [("^" | "**") signed_power]
///   indexed       primary {"[" disjunction {"," disjunction} "]" | subscripts}
///   primary       number | name | name "(" items ")" | "[" items "]" | "(" disjunction ")"
///   items         disjunction {"," disjunction}
///
/// Each function reads its part of the text, and appends that part's terms to the output.
class Parser {
public:
  explicit Parser(const SourceText& source) : source_(source), text_(source.text) {
    if (count(text_) > limits::expression_length)
      fail_in(source, fmt::format("this is longer than the limit of {} characters. Move parts into [define].",
                                  limits::expression_length));
  }

  Postfix expression() {
    disjunction();
    return finish();
  }

  Postfix equation() {
    disjunction();
    const std::optional<Token> equals = accept({"="});
    const bool is_inequality = terms_.back().kind == Term::Kind::call &&
                               (terms_.back().text.starts_with('<') || terms_.back().text.starts_with('>'));
    if (!equals && is_at_end() && is_inequality)
      fail_at(
          source_, terms_.back().offset,
          "inequalities, as in an obstacle or a contact problem, are out of scope. This needs both sides, "
          "joined by one '=': write the penalised equation of your loss.");
    if (!equals && is_at_end())
      fail_at(source_, position_, "this needs both sides, joined by one '=', as in 'u = 0'.");
    if (!equals)
      fail_expecting("an operator or '='");
    disjunction();
    emit_call("=", 2, equals->offset);
    return finish();
  }

private:
  /// An operator, a keyword or a bracket, and where it stands.
  struct Token {
    std::string_view text;
    int offset = 0;
  };
  using Production = void (Parser::*)();

  /// '\0' beyond the end.
  [[nodiscard]] char at(int offset) const { return offset < count(text_) ? text_[offset] : '\0'; }

  void skip_while(bool (*matches)(char)) {
    while (matches(at(position_)))
      ++position_;
  }

  /// Skips spaces, and returns the next character without consuming it.
  char peek() {
    skip_while(is_space);
    return at(position_);
  }

  bool is_at_end() {
    skip_while(is_space);
    return position_ >= count(text_);
  }

  /// Consumes the first of `tokens` that comes next, if any does. So "<=" must be listed before "<".
  std::optional<Token> accept(std::initializer_list<std::string_view> tokens) {
    skip_while(is_space);
    const int start = position_;
    for (const std::string_view token : tokens) {
      const int end = start + count(token);
      // "order" does not start with the keyword "or".
      const bool is_part_of_name = starts_name(token.front()) && continues_name(at(end));
      if (text_.substr(start).starts_with(token) && !is_part_of_name) {
        position_ = end;
        return Token{.text = token, .offset = start};
      }
    }
    return std::nullopt;
  }

  void expect(std::string_view token) {
    if (!accept({token}))
      fail_expecting(fmt::format("'{}'", token));
  }

  void emit_call(std::string_view name, int n_operands, int offset) {
    terms_.push_back(
        {.kind = Term::Kind::call, .text = std::string(name), .operands = n_operands, .offset = offset});
  }

  /// Reports what stands next in place of `expected`, with advice on the common mistakes.
  [[noreturn]] void fail_expecting(std::string_view expected) {
    if (is_at_end())
      fail_at(source_, position_, fmt::format("the expression ends where {} should follow.", expected));
    const char next = peek();
    if (!is_ascii(next))
      fail_at(source_, position_,
              "this character is not ASCII. Retype it: '-' for minus, '*' for times, '^2' for a square, and "
              "Latin letters in names.");
    if (next == '=')
      fail_at(source_, position_,
              "'=' may not stand here. An equation has exactly one; to compare, write '=='.");
    const bool starts_factor = continues_name(next) || next == '(';
    fail_at(source_, position_,
            fmt::format("expected {} here.{}", expected, starts_factor ? " Write '*' between factors." : ""));
  }

  Postfix finish() {
    if (!is_at_end())
      fail_expecting("an operator");
    return std::move(terms_);
  }

  /// Every recursion of the grammar passes through here, so that no input can overflow the stack.
  void nested(Production production) {
    ++depth_;
    if (depth_ > limits::nesting)
      fail_at(source_, position_,
              fmt::format("this is nested more than {} deep. Move parts into [define].", limits::nesting));
    (this->*production)();
    --depth_;
  }

  void left_associative(std::initializer_list<std::string_view> operators, Production operand) {
    (this->*operand)();
    while (const std::optional<Token> token = accept(operators)) {
      (this->*operand)();
      emit_call(token->text, 2, token->offset);
    }
  }

  void disjunction() { left_associative({"or"}, &Parser::conjunction); }
  void conjunction() { left_associative({"and"}, &Parser::negation); }
  void sum() { left_associative({"+", "-"}, &Parser::product); }
  void product() { left_associative({"*", "/", "&"}, &Parser::signed_power); }

  void negation() {
    if (const std::optional<Token> token = accept({"not"})) {
      nested(&Parser::negation);
      emit_call("not", 1, token->offset);
    } else {
      comparison();
    }
  }

  /// `a < b < c` means `a < b and b < c`, so the terms of b are emitted twice.
  void comparison() {
    sum();
    Postfix previous_right_operand;
    while (const std::optional<Token> token = accept({"<=", ">=", "==", "!=", "<", ">"})) {
      const bool is_chained = !previous_right_operand.empty();
      n_repeated_terms_ += count(previous_right_operand);
      if (n_repeated_terms_ > max_repeated_terms)
        fail_at(source_, token->offset, "this chain of comparisons is too long. Join them with 'and'.");
      append(terms_, previous_right_operand);
      const int start = count(terms_);
      sum();
      previous_right_operand.assign(terms_.begin() + start, terms_.end());
      emit_call(token->text, 2, token->offset);
      if (is_chained)
        emit_call("and", 2, token->offset);
    }
  }

  /// -x^2 is -(x^2), and 2^3^2 is 2^(3^2).
  void signed_power() {
    if (const std::optional<Token> sign = accept({"-", "+"})) {
      nested(&Parser::signed_power);
      if (sign->text == "-")
        emit_call("unary -", 1, sign->offset);
      return;
    }
    indexed();
    if (const std::optional<Token> token = accept({"^", "**"})) {
      nested(&Parser::signed_power);
      emit_call("^", 2, token->offset);
    }
  }

  /// m[i, j] is m[i][j].
  void indexed() {
    primary();
    while (true) {
      const int start = position_;
      if (at(start) == '_') {
        skip_while(continues_name);
        terms_.push_back({.kind = Term::Kind::subscripts,
                          .text = std::string(text_.substr(start + 1, position_ - start - 1)),
                          .operands = 1,
                          .offset = start});
        continue;
      }
      const std::optional<Token> bracket = accept({"["});
      if (!bracket)
        return;
      do {
        nested(&Parser::disjunction);
        emit_call("[]", 2, bracket->offset);
      } while (accept({","}));
      expect("]");
    }
  }

  /// Reads the items and the bracket that closes them, and returns how many there are.
  int items_until(std::string_view closing_bracket) {
    int n_items = 0;
    do {
      nested(&Parser::disjunction);
      ++n_items;
    } while (accept({","}));
    expect(closing_bracket);
    return n_items;
  }

  void primary() {
    const char next = peek();
    const int start = position_;
    if (is_digit(next) || (next == '.' && is_digit(at(start + 1)))) {
      number();
    } else if (starts_name(next)) {
      name_or_call();
    } else if (accept({"["})) {
      const int n_items = items_until("]");
      terms_.push_back({.kind = Term::Kind::list, .operands = n_items, .offset = start});
    } else if (accept({"("})) {
      if (items_until(")") != 1)
        fail_at(source_, start,
                "these round brackets contain a comma. A vector needs square brackets, as in [1, 2], and a "
                "number needs a decimal point, as in 1.5.");
    } else {
      fail_expecting("a number, a name or a bracket");
    }
  }

  void number() {
    const int start = position_;
    skip_while([](char c) { return is_digit(c) || c == '.'; });
    // An 'e' starts an exponent only if digits follow it.
    const bool has_e = at(position_) == 'e' || at(position_) == 'E';
    const bool has_sign = at(position_ + 1) == '-' || at(position_ + 1) == '+';
    const int exponent_digits = position_ + (has_sign ? 2 : 1);
    if (has_e && is_digit(at(exponent_digits))) {
      position_ = exponent_digits;
      skip_while(is_digit);
    }
    const std::optional<double> value = parse_number(text_.substr(start, position_ - start));
    if (!value)
      fail_at(source_, start, "this is not a number that double precision can hold.");
    const bool is_imaginary = at(position_) == 'j' && !continues_name(at(position_ + 1));
    if (is_imaginary)
      ++position_;
    const Term::Kind kind = is_imaginary ? Term::Kind::imaginary_number : Term::Kind::number;
    terms_.push_back({.kind = kind, .number = *value, .offset = start});
  }

  void name_or_call() {
    const int start = position_;
    skip_while(continues_name);
    const std::string name(text_.substr(start, position_ - start));
    // As in np.sin(x), pasted from Python.
    if (at(position_) == '.' && starts_name(at(position_ + 1)))
      fail_at(source_, start, fmt::format("names have no module here. Leave out '{}.'", name));
    if (!accept({"("}))
      terms_.push_back({.kind = Term::Kind::name, .text = name, .offset = start});
    else if (name == "region")
      terms_.push_back({.kind = Term::Kind::region, .text = region_argument(), .offset = start});
    else
      emit_call(name, items_until(")"), start);
  }

  /// Reads what follows `region(`: a name in quotes or an id, and the closing bracket.
  std::string region_argument() {
    const char quote = peek();
    const bool is_quoted = quote == '"' || quote == '\'';
    const std::string_view rest = text_.substr(is_quoted ? position_ + 1 : position_);
    const std::size_t size = is_quoted ? rest.find(quote) : rest.find_first_not_of("0123456789");
    if (size == std::string_view::npos || size == 0)
      fail_at(source_, position_, "region takes a name in quotes, as in region(\"steel\"), or an id.");
    position_ += static_cast<int>(size) + (is_quoted ? 2 : 0);
    expect(")");
    return std::string(rest.substr(0, size));
  }

  const SourceText& source_;
  std::string_view text_;
  /// The offset of the next byte to read.
  int position_ = 0;
  int depth_ = 0;
  int n_repeated_terms_ = 0;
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
  return !text.empty() && starts_name(text.front()) && std::ranges::all_of(text, continues_name);
}

} // namespace pinncheck::inline expression
