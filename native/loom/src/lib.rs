//! Model checks of the engine's hand-written atomics.

#![cfg(test)]

mod spin_slot;
mod ticket;

mod sqlite {
    use loom::sync::atomic::{AtomicBool, Ordering};

    /// The real one is a relaxed flag too, but not of a type that loom can see.
    #[derive(Default)]
    pub struct StopSignal(AtomicBool);

    impl StopSignal {
        pub fn raise(&self) {
            self.0.store(true, Ordering::Relaxed);
        }

        pub fn is_raised(&self) -> bool {
            self.0.load(Ordering::Relaxed)
        }
    }
}
