//! Builds one [`Code`].

use spectrace_model::{Code, Fingerprinter, LocalId, Position, Reference, Span};

/// Starts each kind of field, so that no two sequences of fields read the same.
#[derive(Clone, Copy)]
pub enum FieldTag {
    Instruction = 1,
    SameNodeValue,
    OtherNodeValue,
    Argument,
    StackSlot,
    Symbol,
    Constant,
    Hidden,
    Offset,
}

#[derive(Default)]
/// Collects the canonical form of a node, an edge or a global.
pub struct CodeBuilder {
    pub shape: Fingerprinter,
    pub locals: Vec<LocalId>,
    pub references: Vec<Reference>,
    spans: Vec<Span>,
    /// The lengths of the shape, the locals and the references when the last span began.
    span_start: (usize, usize, usize),
}

impl CodeBuilder {
    pub fn tag(&mut self, tag: FieldTag) -> &mut Fingerprinter {
        self.shape.number(tag as u64)
    }

    /// Starts an instruction at a position in the source. One without a line stays with its neighbours.
    pub fn move_to(&mut self, position: Position) {
        match self.spans.last_mut() {
            Some(span) if span.position == position || position.line == 0 => span.instructions += 1,
            Some(span) if span.position.line == 0 => {
                (span.position, span.instructions) = (position, span.instructions + 1)
            }
            _ => {
                self.end_span();
                self.spans.push(Span { position, shape: 0, instructions: 1, locals: 0, references: 0 });
            }
        }
    }

    fn end_span(&mut self) {
        let (shape, locals, references) = self.span_start;
        if let Some(span) = self.spans.last_mut() {
            span.shape = self.shape.since(shape).0 as u16;
            span.locals = (self.locals.len() - locals) as u32;
            span.references = (self.references.len() - references) as u32;
        }
        self.span_start = (self.shape.mark(), self.locals.len(), self.references.len());
    }

    pub fn finish(mut self) -> Code {
        self.end_span();
        let Self { shape, locals, references, spans, .. } = self;
        Code { shape: shape.finish(), locals, references, exports: false, spans }
    }
}
