// Panics through a C library, running a destructor on the way.
use std::sync::atomic::{AtomicUsize, Ordering};

static DROPPED: AtomicUsize = AtomicUsize::new(0);

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        DROPPED.fetch_add(1, Ordering::Relaxed);
    }
}

// Plain "C", since older compilers lack "C-unwind": the call goes through a Rust function type.
extern "C" {
    fn case_visit();
}

fn refuse_odd(n: i64) -> i64 {
    let _guard = Guard;
    assert!(n % 2 == 0);
    n
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let address = case_visit as *const ();
    let visit: fn(fn(i64) -> i64, i64) -> i64 =
        unsafe { std::mem::transmute(std::ptr::read_volatile(&address)) };
    let caught = (0..1000).filter(|&i| std::panic::catch_unwind(|| visit(refuse_odd, i)).is_err());
    println!("caught {}, dropped {:?}", caught.count(), DROPPED);
}
