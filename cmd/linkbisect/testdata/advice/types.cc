#include <map>
#include <string>

extern "C" int entry(int count) {
  std::map<std::string, int> counts{{"given", count}};
  return counts["given"] - 1;
}
