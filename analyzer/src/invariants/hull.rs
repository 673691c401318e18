//! The line that the values of two columns lie on, or the plane of three.

use super::columns::{ABSENT, SampleValue};

/// The bound on a hull's values, below which a determinant of differences fits in 128 bits.
pub const LIMIT: SampleValue = 1 << 40;
/// Any two points lie on a line, and any three on a plane. A relation needs so many more.
const CONFIRMATIONS: usize = 2;

type Point = [i64; 3];

/// The smallest point, line or plane that holds every row's values in two or three columns.
#[derive(Clone, PartialEq, Eq)]
pub struct AffineHull {
    /// A pair repeats its last column.
    pub(super) columns: [u16; 3],
    /// The first `rank` span all the points so far. The distinct ones that confirm it start at 3.
    points: [Point; 3 + CONFIRMATIONS],
    rank: u8,
    confirmations: u8,
    pub is_broken: bool,
}

impl AffineHull {
    pub fn new(columns: [usize; 3]) -> Self {
        Self {
            columns: columns.map(|column| column as u16),
            points: Default::default(),
            rank: 0,
            confirmations: 0,
            is_broken: false,
        }
    }

    pub fn columns(&self) -> &[u16] {
        &self.columns[..if self.columns[1] == self.columns[2] { 2 } else { 3 }]
    }

    /// Adds a row, and says whether that told anything new.
    #[inline]
    pub fn add(&mut self, row: &[SampleValue]) -> bool {
        let value = |axis: usize| row[usize::from(self.columns[axis])];
        self.add_point([value(0), value(1), value(2)])
    }

    /// The same, for the values of its own columns.
    #[inline]
    pub fn add_point(&mut self, values: [SampleValue; 3]) -> bool {
        if !values.iter().all(|value| (-LIMIT..LIMIT).contains(value)) {
            self.is_broken = !values.contains(&ABSENT);
            return self.is_broken;
        }
        let (point, rank, confirmations) = (
            [values[0] as i64, values[1] as i64, values[2] as i64],
            usize::from(self.rank),
            usize::from(self.confirmations),
        );
        if !self.spans(point) {
            self.is_broken = rank == self.columns().len();
            (self.points[rank], self.rank) = (point, self.rank + 1);
        } else if confirmations < CONFIRMATIONS
            && !self.points[..rank].iter().chain(&self.points[3..3 + confirmations]).any(|known| *known == point)
        {
            (self.points[3 + confirmations], self.confirmations) = (point, self.confirmations + 1);
        } else {
            return false;
        }
        true
    }

    /// Gives equations that hold of exactly the points that can tell it nothing, if their factors are small enough for
    /// 64 bits. Each is a factor for each axis, and the sum of the products.
    pub fn equations(&self) -> Option<Vec<([i64; 3], i64)>> {
        let [x, y, z] = self.step_to(self.points[1]);
        let normals = match self.rank {
            _ if usize::from(self.confirmations) < CONFIRMATIONS => return None,
            2 if self.columns().len() == 2 => vec![[y, -x, 0]],
            2 => vec![[y, -x, 0], [z, 0, -x], [0, z, -y]],
            _ => vec![self.normal(self.points[2])],
        };
        let equation = |normal: [SampleValue; 3]| {
            let divisor = normal.iter().fold(0, |divisor, factor| common_divisor(divisor, factor.abs())).max(1);
            let factors = normal.map(|factor| factor / divisor);
            let is_small = factors.iter().all(|factor| factor.abs() < SampleValue::from(i64::MAX) / (4 * LIMIT));
            is_small.then(|| (factors.map(|it| it as i64), dot(factors, self.points[0].map(SampleValue::from)) as i64))
        };
        normals.into_iter().map(equation).collect()
    }

    /// Whether no point can tell it anything while only so many of its columns vary.
    pub fn fills(&self, varying: usize) -> bool {
        usize::from(self.rank) == varying + 1 && (varying == 0 || usize::from(self.confirmations) == CONFIRMATIONS)
    }

    #[inline]
    fn spans(&self, point: Point) -> bool {
        match self.rank {
            0 => false,
            1 => point == self.points[0],
            2 => matches!(self.normal(point), [0, 0, 0]),
            _ => dot(self.normal(self.points[2]), self.step_to(point)) == 0,
        }
    }

    #[inline]
    fn step_to(&self, point: Point) -> [SampleValue; 3] {
        let along = |axis: usize| (point[axis] - self.points[0][axis]).into();
        [along(0), along(1), along(2)]
    }

    /// Gives the normal of the plane through the first two points and this one.
    #[inline]
    fn normal(&self, point: Point) -> [SampleValue; 3] {
        let (one, other) = (self.step_to(self.points[1]), self.step_to(point));
        let minor = |first: usize, second: usize| one[first] * other[second] - one[second] * other[first];
        [minor(1, 2), minor(2, 0), minor(0, 1)]
    }

    /// Gives the linear relation, if there is one: a factor for each column, in lowest terms and with the last above 0,
    /// and what the products sum to.
    pub fn relation(&self) -> Option<(Vec<SampleValue>, SampleValue)> {
        if usize::from(self.rank) < self.columns().len() || usize::from(self.confirmations) < CONFIRMATIONS {
            return None;
        }
        let [across, up, _] = self.step_to(self.points[1]);
        let factors = if self.rank == 2 { vec![up, -across] } else { self.normal(self.points[2]).into() };
        let divisor =
            factors.iter().fold(0, |divisor, factor| common_divisor(divisor, factor.abs())) * factors.last()?.signum();
        let factors: Vec<SampleValue> = factors
            .iter()
            .map(|&factor| (factor != 0 && divisor != 0).then(|| factor / divisor))
            .collect::<Option<_>>()?;
        let sum = factors.iter().zip(self.points[0]).map(|(factor, value)| factor * SampleValue::from(value)).sum();
        Some((factors, sum))
    }
}

fn dot(one: [SampleValue; 3], other: [SampleValue; 3]) -> SampleValue {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

fn common_divisor(one: SampleValue, other: SampleValue) -> SampleValue {
    if other == 0 { one } else { common_divisor(other, one % other) }
}
