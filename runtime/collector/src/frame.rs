use zstd::bulk::{Compressor, Decompressor};
const MAX_EVENTS: usize = 1 << 18;
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("holds a damaged trace\nRecord again.")]
    Damaged,
}
#[derive(Default)]
pub struct PartialFrame(Vec<u8>);
impl PartialFrame {
    pub fn extend(&mut self, events: &[u32]) {
        self.0.extend(events.iter().flat_map(|e| e.to_le_bytes()));
    }
    pub fn is_full(&self) -> bool {
        self.0.len() >= 4 * MAX_EVENTS
    }
}
pub struct Encoder(Compressor<'static>);
impl Default for Encoder {
    fn default() -> Self {
        Self(Compressor::new(1).unwrap())
    }
}
impl Encoder {
    pub fn encode(&mut self, partial: &mut PartialFrame) -> Option<Vec<u8>> {
        if partial.0.is_empty() {
            return None;
        }
        let frame = self.0.compress(&partial.0).ok();
        partial.0.clear();
        frame
    }
}
#[derive(Default)]
pub struct Decoder(Decompressor<'static>);
impl Decoder {
    pub fn decode(&mut self, frame: &[u8], events: &mut Vec<u32>) -> Result<(), FrameError> {
        let bytes = self.0.decompress(frame, 8 * MAX_EVENTS).map_err(|_| FrameError::Damaged)?;
        events.clear();
        events.extend(bytes.as_chunks().0.iter().map(|&b| u32::from_le_bytes(b)));
        Ok(())
    }
}
