// Spends its time at the end of one known call path, half of which is inlined.
static mut SINK: u64 = 0;

#[inline(always)]
fn inlined_inner(i: u64) {
    unsafe { std::ptr::addr_of_mut!(SINK).write_volatile(i.wrapping_mul(i) % 1009) }
}

#[inline(never)]
fn spin() {
    for i in 0..50_000_000 {
        inlined_inner(i);
    }
}

#[inline(always)]
fn inlined_outer() {
    spin();
}

#[inline(never)]
fn work() {
    inlined_outer();
    inlined_inner(1);
}

fn main() {
    work();
    inlined_inner(2);
}
