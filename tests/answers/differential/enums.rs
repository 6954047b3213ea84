//! Enums, `Result` and `?`.

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, xp::Value)]
enum Boundary {
    #[default]
    Clamp,
    Wrap = 5,
    Mirror,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, xp::Value)]
enum Shape {
    Point,
    Circle(f32),
    Square(f32),
    Box { width: f32, height: f32 },
}

#[xp::device]
impl Shape {
    fn of(kind: u8, size: f32) -> Self {
        match kind % 4 {
            0 => Self::Point,
            1 => Self::Circle(size),
            2 => Shape::Square(size),
            _ => Self::Box { height: 2.0, width: size },
        }
    }

    fn area(&self) -> f32 {
        match *self {
            Self::Point => 0.0,
            Self::Circle(radius) => 3.0 * radius * radius,
            Self::Square(side) => side * side,
            Self::Box { width, height } => width * height,
        }
    }

    fn remap(self, empty: Self) -> Self {
        if self == Self::Point { empty } else { self }
    }

    fn grow(&mut self) {
        match self {
            Self::Circle(size) | Self::Square(size) | Self::Box { width: size, .. } => *size *= 2.0,
            Self::Point => {}
        }
    }
}

#[derive(Clone, Copy, xp::Value)]
enum Either<A, B> {
    Left(A),
    Right(B),
}

#[derive(Clone, Copy, Debug, PartialEq, xp::Value)]
enum Trouble {
    ByZero,
    TooBig(i32),
}

#[xp::device]
fn divided(a: i32, b: i32) -> Result<i32, Trouble> {
    let quotient = a.checked_div(b).ok_or(Trouble::ByZero)?;
    if quotient > 100 { Err(Trouble::TooBig(quotient)) } else { Ok(quotient) }
}

#[xp::device]
fn divided_twice(a: i32, b: i32) -> Result<i32, Trouble> {
    Ok(divided(divided(a, b)?, b % 3)? ^ 1)
}

#[xp::device]
fn product_of_neighbours(items: &[i32], at: usize) -> Option<i32> {
    items.get(at)?.checked_mul(*items.get(at.checked_sub(1)?)?)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, xp::Value)]
#[repr(u64)]
enum Mask {
    Low = 1 << 31,
    Next,
    All = !0,
    Half = !0 >> 1,
}

/// It has the names of the standard library's variants, and its own is that of a usual generic parameter.
#[derive(Clone, Copy, xp::Value)]
enum N {
    Ok(u8),
    Some(u8),
    None,
}

const FALLBACK: Shape = Shape::Box { width: 1.5, height: 4.0 };

fused_too! {
    fn without_fields(a: u8, b: u8) -> [i32; 5] {
        let kinds = [Boundary::Clamp, Boundary::Wrap, Boundary::Mirror];
        let (first, second) = (kinds[usize::from(a % 3)], kinds[usize::from(b % 3)]);
        let at = match first {
            Boundary::Clamp => b.min(9),
            Boundary::Wrap if b > 20 => b % 10,
            Boundary::Wrap | Boundary::Mirror => 255 - b,
        };
        [at.into(), first as i32, i32::from(first == second) + 2 * i32::from(first < second), i32::from(matches!(second, Boundary::Mirror)), i32::from(first != Boundary::default())]
    }

    fn discriminants(a: u8, b: u8) -> [u64; 5] {
        let masks = [Mask::Low, Mask::Next, Mask::All, Mask::Half];
        let (first, second) = (masks[usize::from(a % 4)], masks[usize::from(b % 4)]);
        let inside = match [N::Ok(a), N::Some(b), N::None][usize::from(a % 3)] {
            N::Ok(value) => value / 2,
            N::Some(value) => value,
            N::None => 7,
        };
        [first as u64, (first < second).into(), first.cmp(&second) as u64, (first, a).cmp(&(second, b)) as u64, inside.into()]
    }

    fn with_fields(a: u8, b: f32) -> [f32; 6] {
        let mut shape = Shape::of(a, b);
        let (before, other) = (shape.remap(Shape::Point), Shape::of(a / 2, 1.0));
        shape.grow();
        let either = if a > 7 { Either::Left(b) } else { Either::Right((a, 2u8)) };
        let inside = match either {
            Either::Left(value) => value,
            Either::Right((count @ 1..=3, factor)) => f32::from(count * factor),
            Either::Right(_) => -1.0,
        };
        let tests = u8::from(shape == before) + 2 * u8::from(before < other) + 4 * u8::from(before >= other);
        [before.area(), shape.area(), FALLBACK.area(), inside, tests.into(), [b, 1.0].map(Shape::Circle)[1].area()]
    }

    fn results(a: i32, b: i32) -> [i32; 6] {
        let outcome = divided_twice(a, b);
        [
            match outcome { Ok(value) => value, Err(Trouble::ByZero) => -1, Err(Trouble::TooBig(by)) => by / 2 },
            outcome.map(|value| value / 2).and_then(|value| divided(value, 2)).unwrap_or(-3),
            i32::from(outcome == Err(Trouble::ByZero)) + 2 * i32::from(outcome.is_ok_and(|value| value > 0)),
            outcome.map_err(|trouble| trouble == Trouble::ByZero).err().map_or(2, i32::from),
            product_of_neighbours(&[a, b, 3], (a & 3) as usize).unwrap_or(-5),
            [a, b].iter().map(|&v| Some(v.checked_add(1)? / 2)).fold(0, |all, v| all ^ v.unwrap_or(1)),
        ]
    }
}
