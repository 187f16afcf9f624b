// Threads that wait in each of Rust's ways, under that way's name, while the main one sleeps.
use std::sync::{mpsc, Barrier, Mutex, RwLock};
use std::thread::{self, Builder};
use std::time::Duration;

fn main() {
    let nap = || thread::sleep(Duration::from_millis(300));
    let named = |name: &str| Builder::new().name(name.into());
    let (mutex, rwlock, barrier) = (Mutex::new(()), RwLock::new(()), Barrier::new(2));
    let (sender, receiver) = mpsc::channel();

    thread::scope(|scope| {
        let _held = (mutex.lock(), rwlock.write());
        named("mutex").spawn_scoped(scope, || drop(mutex.lock())).unwrap();
        named("rwlock").spawn_scoped(scope, || drop(rwlock.read())).unwrap();
        named("barrier").spawn_scoped(scope, || barrier.wait()).unwrap();
        named("channel").spawn_scoped(scope, move || receiver.recv()).unwrap();
        named("sleep").spawn_scoped(scope, nap).unwrap();
        nap();
        barrier.wait();
        sender.send(()).unwrap();
    });
}
