//! A known chain through a module, a generic function and a trait's method.
mod engine {
    pub trait Turn {
        fn turn(&self, n: u64) -> u64;
    }

    pub struct Wheel;

    impl Turn for Wheel {
        #[inline(never)]
        fn turn(&self, n: u64) -> u64 {
            let mut value = n;
            while value != 0 {
                value = value.wrapping_mul(3);
            }
            value
        }
    }

    #[inline(never)]
    pub fn drive<T: Turn>(part: &T, n: u64) -> u64 {
        part.turn(n) + 1
    }
}

fn main() {
    println!("ready");
    println!("{}", engine::drive(&engine::Wheel, std::process::id() as u64 | 1));
}
