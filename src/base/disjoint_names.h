#pragma once

#include <map>
#include <string>

namespace muster {

/// Names that stand for one set once they are joined: a union-find over strings.
class DisjointNames {
 public:
  void join(const std::string& one, const std::string& other) {
    const std::string merged = root(one);
    if (const std::string kept = root(other); merged != kept) parents_[merged] = kept;
  }

  /// The name that stands for the whole set.
  std::string root(std::string name) const {
    for (auto next = parents_.find(name); next != parents_.end(); next = parents_.find(name)) name = next->second;
    return name;
  }

 private:
  std::map<std::string, std::string> parents_;
};

}  // namespace muster
