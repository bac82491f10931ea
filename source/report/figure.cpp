#include "report/figure.h"

#include "report/json.h"

#include <fmt/format.h>
#include <openssl/evp.h>

namespace pinncheck::report {

std::string escaped(std::string_view text) {
  constexpr std::string_view markup = "<>&\"'";
  // Writing the text as JSON replaces the bytes that are not UTF-8.
  const std::string valid_text = Json::parse(json_text(text)).get<std::string>();
  std::string result;
  for (const char byte : valid_text) {
    const bool is_control = static_cast<unsigned char>(byte) < ' ' && byte != '\n';
    if (markup.find(byte) != std::string_view::npos)
      result += fmt::format("&#{};", static_cast<int>(byte));
    else
      result += is_control ? ' ' : byte;
  }
  return result;
}

std::string svg_document(int width, int height, const std::string& title, const std::string& body) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" role="img" )"
      R"(font-family="sans-serif" font-size="12"><title>{2}</title><rect width="{0}" height="{1}" fill="white"/>)"
      R"(<text x="{3}" y="16" text-anchor="middle" font-size="14">{2}</text>{4}</svg>)"
      "\n",
      width, height, escaped(title), width / 2, body);
}

std::string svg_text(double x, double y, const std::string& text, TextAnchor anchor) {
  constexpr std::array anchor_names{"start", "middle", "end"};
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y,
                     anchor_names.at(static_cast<int>(anchor)), escaped(text));
}

std::string base64(std::string_view bytes) {
  // Four characters for each three bytes or part of them, and the zero that OpenSSL ends with.
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

} // namespace pinncheck::report
