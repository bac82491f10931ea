#include "plotting/figure.h"

#include "support/text.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>

namespace pinncheck::plotting {

std::string escaped(std::string_view text) {
  constexpr std::string_view markup = "<>&\"'";
  std::string result;
  for (const char byte : valid_utf8(text)) {
    const bool is_control = static_cast<unsigned char>(byte) < ' ' && byte != '\n';
    if (markup.find(byte) != std::string_view::npos)
      result += fmt::format("&#{};", static_cast<int>(byte));
    else
      result += is_control ? ' ' : byte;
  }
  return result;
}

std::string svg_document(double width, double height, const std::string& title, const std::string& body) {
  constexpr double usual_size = 13;
  const double size_that_fits = 12 * width / (character_width * static_cast<double>(title.size() + 1));
  // commands/output_folder.cpp knows a figure by the text from `role` to `<title>`.
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" )"
      R"(viewBox="0 0 {0:.0f} {1:.0f}" width="{0:.0f}" height="{1:.0f}" role="img" )"
      R"(font-family="sans-serif" font-size="12"><title>{2}</title>)"
      R"(<rect width="{0:.0f}" height="{1:.0f}" fill="white"/>)"
      R"(<text x="{3:.0f}" y="16" text-anchor="middle" font-size="{4:.1f}">{2}</text>{5}</svg>)"
      "\n",
      width, height, escaped(title), width / 2, std::min(usual_size, size_that_fits), body);
}

std::string svg_text(const Pixel& at, const std::string& markup, TextAnchor anchor) {
  constexpr std::array anchor_names{"start", "middle", "end"};
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", at.x, at.y,
                     anchor_names.at(static_cast<int>(anchor)), markup);
}

std::string svg_line(const Pixel& from, const Pixel& to, const std::string& attributes) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" {}/>)", from.x, from.y, to.x, to.y,
                     attributes);
}

std::string base64(std::string_view bytes) {
  // Four characters for each three bytes or part of them, and the zero that OpenSSL ends with.
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

} // namespace pinncheck::plotting
