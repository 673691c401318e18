//! Takes the input as a frame, as the content of one, and as events.

use spectrace_abi::ring::CHUNK_SIZE;
use spectrace_collector::frame::{Decoder, Encoder, PartialFrame};

pub fn read(input: &[u8]) {
    let (mut decoder, mut decoded) = (Decoder::default(), Vec::new());
    let _ = decoder.decode(input, &mut decoded);
    // No mutation gets past the checksum by itself.
    let _ = decoder.decode(&[vec![1], zstd::bulk::compress(input, 1).unwrap()].concat(), &mut decoded);

    let events: Vec<u32> =
        input.as_chunks().0.iter().take(CHUNK_SIZE / 4).map(|&word| u32::from_le_bytes(word)).collect();
    let mut partial = PartialFrame::default();
    events.chunks(7).for_each(|chunk| partial.extend(chunk));
    if let Some(content) = partial.take_content() {
        decoder.decode(&Encoder::default().encode(&content), &mut decoded).unwrap();
        assert_eq!(decoded, events);
    }
}
