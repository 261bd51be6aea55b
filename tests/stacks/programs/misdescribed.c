// A function whose call frame information is whatever CFI says, between a leaf and main.
__attribute__((noinline)) void leaf(void) { __asm__ volatile("int3; nop; int3"); }

__asm__(
    ".globl misdescribed\n"
    ".type misdescribed, @function\n"
    "misdescribed:\n"
    ".cfi_startproc\n"
    "push %rbp\n"
    "mov $1, %ebp\n" CFI
    "\n"
    "call leaf\n"
    "pop %rbp\n"
    "ret\n"
    ".cfi_endproc\n"
    ".size misdescribed, . - misdescribed\n");

void misdescribed(void);

int main(void) {
  misdescribed();
  return 0;
}
