//! Runs the ring's protocol under every interleaving. `loom` fails on any access to a chunk that is not ordered.

use std::sync::atomic::Ordering;

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::thread;
use spectrace_abi::ring::{AtomicCounter, RingIndices};

const CAPACITY: u32 = 2;
/// Enough to use a chunk again. Each further one multiplies the interleavings.
const CHUNKS_SENT: u32 = CAPACITY + 1;

#[derive(Default)]
struct Modelled(loom::sync::atomic::AtomicU32);

impl AtomicCounter for Modelled {
    fn load(&self, order: Ordering) -> u32 {
        self.0.load(order)
    }

    fn store(&self, value: u32, order: Ordering) {
        self.0.store(value, order)
    }
}

#[derive(Default)]
struct Ring {
    indices: RingIndices<Modelled>,
    chunks: [UnsafeCell<u32>; CAPACITY as usize],
}

#[test]
fn every_chunk_arrives_whole_and_in_order() {
    loom::model(|| {
        let ring = Arc::new(Ring::default());
        let shared = ring.clone();
        let producer = thread::spawn(move || {
            for chunk in 0..CHUNKS_SENT {
                while !shared.indices.has_room_for(chunk, CAPACITY) {
                    thread::yield_now();
                }
                // SAFETY: the protocol gives this chunk to the producer, which is what loom checks.
                shared.chunks[(chunk % CAPACITY) as usize].with_mut(|content| unsafe { *content = 100 + chunk });
                shared.indices.publish(chunk + 1);
            }
        });
        for chunk in 0..CHUNKS_SENT {
            while ring.indices.backlog(chunk) == 0 {
                thread::yield_now();
            }
            // SAFETY: the protocol gives this chunk to the consumer, which is what loom checks.
            let content = ring.chunks[(chunk % CAPACITY) as usize].with(|content| unsafe { *content });
            assert_eq!(content, 100 + chunk);
            ring.indices.consume(chunk + 1);
        }
        producer.join().unwrap();
    });
}
