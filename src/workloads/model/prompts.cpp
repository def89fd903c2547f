#include "workloads/model/prompts.hpp"

#include <cowrk/random.hpp>

#include <array>
#include <numeric>
#include <string_view>

namespace cowrk::model {
namespace {

/// Words so common that most tokenizers have one token for each, with or without a space before it. They are
/// equally long, so that prompts are also alike for one that goes by letters.
constexpr std::string_view vocabulary =
    "acid aged also area away baby back ball band bank base bath beam bear beat been bell belt best bill "
    "bird bite blue boat body bold bone book boot born both burn bush call camp card care cart case cash "
    "cast cell chat chip city clip club coal coat code coin cold come cook cool copy core corn cost crop "
    "dark data date days deal deck deep dial disk does done door dose down draw drop dust duty each east "
    "easy edge edit else even ever exit face fact fail fair fall farm fast feed feel feet felt file fill "
    "film find fine fire fish five flag flat flow fold folk font food foot form four free from fuel full "
    "fund gain game gate gear give goal gold gone good grab gray grid grow hair half hall hand hang hard "
    "have head heat held help here hide high hill hire hold hole home hook host hour icon inch into iron "
    "item join jump just keep kick kind know lake land last late lead leaf left less life lift like line "
    "link list live load lock long look loop loss lost love made mail main make many mark mask mass math "
    "meal mean meat menu mere mile mill mind mine mini miss mode moon more most move much must name near "
    "neck need news next nine none norm note once only onto open oven over pace pack page paid pair park "
    "part pass past path peak peer pick pine pipe plan play plot plug plus pole poll pool poor port pose "
    "post pull pure push race rack rail rain rank rate read real rent rest rice rich ride rise risk road "
    "rock role roll room root rose rule rush safe said sale same save scan seat seed seek seen self sell "
    "send sent ship shop show shut side sign sing site size skin skip slot slow snap soft sold sole some "
    "song soon sort spin spot star stay stem step stop such tail take tale talk tall tank task team tech "
    "tell term test text than that them then they thin this thus tile time tiny tone tool town tree trip "
    "true tube turn type unit upon used user very view vote wage wait wake walk wall want warm wash wave "
    "ways weak wear week well went were west what when wide wife wild will wind wine wire wise with wood "
    "word work wrap yard year your zero zone ";
constexpr std::size_t vocabulary_size = vocabulary.size() / bytes_a_word;
static_assert(vocabulary.size() % bytes_a_word == 0);

/// So many words spell out a prompt's number.
constexpr std::size_t numbered_words = 5;

}  // namespace

void append_prompt(std::string& out, std::uint64_t words, std::uint64_t number, std::uint64_t seed) {
  const auto append = [&](std::size_t word) { out += vocabulary.substr(word * bytes_a_word, bytes_a_word); };
  out.reserve(out.size() + words * bytes_a_word);
  // The lowest digit comes first. Each is shifted by a draw that depends on those before it.
  std::uint64_t written = 0;
  for (std::uint64_t rest = number, place = 1; written < std::min<std::uint64_t>(words, numbered_words);
       ++written, rest /= vocabulary_size, place *= vocabulary_size)
    append((rest + random_source(seed, {written, number % place})() % vocabulary_size) % vocabulary_size);

  // Dealt as from a deck, so that the words which a tokenizer splits even out within each prompt.
  std::array<std::uint16_t, vocabulary_size> deck{};
  std::iota(deck.begin(), deck.end(), 0);
  random_source random(seed, {numbered_words, number});
  for (std::size_t top = 0; written < words; ++written, top = (top + 1) % vocabulary_size) {
    const std::int64_t drawn = random.between(static_cast<std::int64_t>(top), vocabulary_size - 1);
    std::swap(deck[top], deck[static_cast<std::size_t>(drawn)]);
    append(deck[top]);
  }
  if (words > 0) out.pop_back();
}

}  // namespace cowrk::model
