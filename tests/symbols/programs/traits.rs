// Generic functions, a trait and iterators, for Rust's two manglings and its deep inlining.

fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

trait Weigh {
    fn weigh(&self) -> u64;
}

struct Crate(Vec<u64>);

impl Weigh for Crate {
    #[inline(never)]
    fn weigh(&self) -> u64 {
        self.0.iter().filter(|n| **n % 3 == 0).map(|n| black_box(n * 2)).sum()
    }
}

#[inline(never)]
fn twice<T: std::ops::Add<Output = T> + Copy>(value: T) -> T {
    black_box(value) + value
}

fn main() {
    let weight = Crate((0..black_box(100)).collect()).weigh();
    black_box((twice(weight), twice(black_box(1.5f32))));
}
