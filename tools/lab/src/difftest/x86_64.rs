//! Finds the constants that machine code compares with.

/// Lists the immediate operands of `cmp`. Takes every byte for the start of an instruction, so some of the results are
/// noise.
pub fn compared_constants(code: &[u8]) -> impl Iterator<Item = i64> {
    (0..code.len()).filter_map(|start| constant(&code[start..]))
}

fn constant(code: &[u8]) -> Option<i64> {
    let (start, is_wide) = match *code {
        [0x3c, ..] => (1, false),
        [0x3d, ..] => (1, true),
        // The middle three bits of the second byte choose `cmp` among this opcode's operations.
        [opcode @ (0x80 | 0x81 | 0x83), operand, next, ..] if operand >> 3 & 7 == 7 => {
            let (mode, base) = (operand >> 6, operand & 7);
            let has_index = mode != 3 && base == 4;
            let displacement = match mode {
                0 if (if has_index { next & 7 } else { base }) == 5 => 4,
                1 => 1,
                2 => 4,
                _ => 0,
            };
            (2 + usize::from(has_index) + displacement, opcode == 0x81)
        }
        _ => return None,
    };
    let rest = code.get(start..)?;
    Some(if is_wide { i32::from_le_bytes(*rest.first_chunk()?).into() } else { (*rest.first()? as i8).into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_addressing_mode_is_passed_over() {
        let cases: [(&[u8], i64); 5] = [
            (&[0x3d, 0xe8, 0x03, 0, 0], 1000),                // cmp $1000, %eax
            (&[0x83, 0xff, 0xfb], -5),                        // cmp $-5, %edi
            (&[0x81, 0x7d, 0xfc, 0x2c, 0x01, 0, 0], 300),     // cmpl $300, -4(%rbp)
            (&[0x80, 0x7c, 0x24, 0x08, 0x41], 65),            // cmpb $65, 8(%rsp)
            (&[0x83, 0x3d, 0x10, 0x20, 0x00, 0x00, 0x07], 7), // cmpl $7, 0x2010(%rip)
        ];
        cases.iter().for_each(|&(code, value)| assert_eq!(constant(code), Some(value)));
        assert_eq!(constant(&[0x83, 0xc0, 0x01]), None);
    }
}
