# cmake -DINPUT=FILE -DOUTPUT=FILE.cpp -DFUNCTION=NAMESPACE::NAME -P embed.cmake: writes a function that returns a file.
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
string(REGEX MATCH "(.*)::(.*)" ignored ${FUNCTION})
file(WRITE ${OUTPUT} "#include <span>
namespace ${CMAKE_MATCH_1} {
std::span<const unsigned char> ${CMAKE_MATCH_2}() {
    static constexpr unsigned char kBytes[] = {${bytes}};
    return kBytes;
}
}
")
