#pragma once

#include <linux/bpf.h>

#include <cstdint>
#include <map>
#include <vector>

namespace cowrk::xdp {

/// Writes a BPF program, so that building cowrk needs no compiler for BPF. Jumps go forward, to labels.
class bpf_assembler {
 public:
  enum reg : std::uint8_t { r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, stack };
  using label = int;

  /// `operation` is BPF_MOV, BPF_ADD and so on; `size` is BPF_B, BPF_H, BPF_W or BPF_DW.
  void apply(int operation, reg to, int value) { add(BPF_ALU64 | operation | BPF_K, to, 0, 0, value); }
  void apply(int operation, reg to, reg from) { add(BPF_ALU64 | operation | BPF_X, to, from, 0, 0); }
  void point(reg to, reg base, int offset) {
    apply(BPF_MOV, to, base);
    apply(BPF_ADD, to, offset);
  }
  void load(int size, reg to, reg base, int offset) { add(BPF_LDX | BPF_MEM | size, to, base, offset, 0); }
  void store(int size, reg base, int offset, reg from) {
    add(BPF_STX | BPF_MEM | size, base, from, offset, 0);
  }
  void from_network_order16(reg value) { add(BPF_ALU | BPF_END | BPF_TO_BE, value, 0, 0, 16); }
  void load_map(reg to, int map) {
    add(BPF_LD | BPF_DW, to, BPF_PSEUDO_MAP_FD, 0, map);
    add(0, 0, 0, 0, 0);
  }
  void call(bpf_func_id helper) { add(BPF_JMP | BPF_CALL, 0, 0, 0, helper); }
  void exit() { add(BPF_JMP | BPF_EXIT, 0, 0, 0, 0); }

  void jump_if(reg left, int comparison, int right, label to) {
    jumps_.emplace(to, code_.size());
    add(BPF_JMP | comparison | BPF_K, left, 0, 0, right);
  }
  void jump_if(reg left, int comparison, reg right, label to) {
    jumps_.emplace(to, code_.size());
    add(BPF_JMP | comparison | BPF_X, left, right, 0, 0);
  }
  void jump(label to) { jump_if(r0, BPF_JA, 0, to); }
  void place(label here) {
    for (auto [jump, end] = jumps_.equal_range(here); jump != end; ++jump)
      code_[jump->second].off = static_cast<std::int16_t>(code_.size() - jump->second - 1);
  }

  [[nodiscard]] const std::vector<bpf_insn>& code() const { return code_; }

 private:
  void add(int code, std::uint8_t to, std::uint8_t from, int offset, int value) {
    code_.push_back({static_cast<std::uint8_t>(code), to, from, static_cast<std::int16_t>(offset), value});
  }

  std::vector<bpf_insn> code_;
  std::multimap<label, std::size_t> jumps_;
};

}  // namespace cowrk::xdp
