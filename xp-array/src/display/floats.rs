//! NumPy's text for floats: the fewest digits that identify each, lined up on the point.

use xp_jit::{Complex, DType, bf16, f16};

const PRECISION: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Style {
    /// What the values, or their parts, were before they were widened.
    pub dtype: DType,
    pub precision: Option<usize>,
    /// The array has no axes, so its element prints as a scalar does.
    pub alone: bool,
}

/// A finite number, split at its point.
struct Digits {
    whole: String,
    fraction: String,
    exponent: Option<i32>,
}

impl Digits {
    fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, ""));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        Self {
            whole: whole.into(),
            fraction: fraction.trim_end_matches('0').into(),
            exponent: exponent.parse().ok(),
        }
    }
}

impl Style {
    pub(super) fn reals(self, values: &[f64]) -> Vec<String> {
        match values {
            &[value] if self.alone => vec![self.scalar(value, ".0")],
            _ => self.column(values, ""),
        }
    }

    pub(super) fn complexes(self, values: &[Complex<f64>]) -> Vec<String> {
        if let (&[z], true) = (values, self.alone) {
            let (re, im) = (self.scalar(z.re, ""), self.scalar(z.im, ""));
            let plus = if im.starts_with('-') { "" } else { "+" };
            return vec![if re == "0" { format!("{im}j") } else { format!("({re}{plus}{im}j)") }];
        }
        let (re, im): (Vec<_>, Vec<_>) = values.iter().map(|z| (z.re, z.im)).unzip();
        let join = |(re, im): (String, String)| {
            let (number, padding) = im.split_at(im.trim_end().len());
            format!("{re}{number}j{padding}")
        };
        self.column(&re, "").into_iter().zip(self.column(&im, "+")).map(join).collect()
    }

    fn round(self, x: f64) -> f64 {
        match self.dtype {
            DType::F16 => f16::from_f64(x).into(),
            DType::BF16 => bf16::from_f64(x).into(),
            DType::F32 => (x as f32).into(),
            _ => x,
        }
    }

    /// From here on, digits before the point would claim more precision than there is.
    fn too_large(self) -> f64 {
        match self.dtype {
            DType::F16 | DType::BF16 => 1e3,
            DType::F32 => 1e6,
            _ if self.alone => 1e16,
            _ => 1e8,
        }
    }

    /// The fewest digits that round to `x` in its own type, cut to `most` after the point.
    fn digits(self, x: f64, scientific: bool, most: usize) -> Digits {
        let mut tries = (0..17).filter_map(|digits| format!("{x:.digits$e}").parse().ok());
        let short: f64 = tries.find(|&short| self.round(short) == x).unwrap_or(x);
        let digits =
            Digits::parse(&if scientific { format!("{short:e}") } else { format!("{short}") });
        match (digits.fraction.len() > most, scientific) {
            (false, _) => digits,
            (true, false) => Digits::parse(&format!("{x:.most$}")),
            (true, true) => Digits::parse(&format!("{x:.most$e}")),
        }
    }

    /// `ending` follows a whole number.
    fn scalar(self, x: f64, ending: &str) -> String {
        if !x.is_finite() {
            return special(x, "");
        }
        let scientific = x != 0.0 && !(1e-4..self.too_large()).contains(&x.abs());
        let Digits { whole, fraction, exponent } =
            self.digits(x, scientific, self.precision.unwrap_or(usize::MAX));
        let point = if fraction.is_empty() { "" } else { "." };
        match exponent {
            Some(exponent) => format!("{whole}{point}{fraction}e{exponent:+03}"),
            None if fraction.is_empty() => whole + ending,
            None => format!("{whole}.{fraction}"),
        }
    }

    /// `plus` precedes what is not negative.
    fn column(self, values: &[f64], plus: &str) -> Vec<String> {
        let finite = || values.iter().copied().filter(|x| x.is_finite());
        let sizes = || finite().map(f64::abs).filter(|&size| size != 0.0);
        let (least, most) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
        let scientific =
            most >= self.too_large() || least < self.round(1e-4) || self.round(most / least) > 1e3;
        let signed = |mut digits: Digits| {
            if !digits.whole.starts_with('-') {
                digits.whole.insert_str(0, plus);
            }
            digits
        };
        let digits_of = |x| signed(self.digits(x, scientific, self.precision.unwrap_or(PRECISION)));
        let all: Vec<_> = finite().map(digits_of).collect();
        let widest = |width: fn(&Digits) -> usize| all.iter().map(width).max().unwrap_or(0);
        let after = widest(|digits| digits.fraction.len());
        let power = widest(|digits| digits.exponent.map_or(0, |e| format!("{e:+03}").len()));

        let text = |&x: &f64| match (x.is_finite(), scientific) {
            (false, _) => special(x, plus),
            (true, false) => {
                let Digits { whole, fraction, .. } = digits_of(x);
                format!("{whole}.{fraction:after$}")
            }
            // Shorter numbers go on with their true digits.
            (true, true) => {
                let short = digits_of(x);
                let Digits { whole, fraction, exponent } = match short.fraction.len() == after {
                    true => short,
                    false => signed(Digits::parse(&format!("{x:.after$e}"))),
                };
                format!("{whole}.{fraction:0<after$}e{:+0power$}", exponent.unwrap_or(0))
            }
        };
        let texts: Vec<_> = values.iter().map(text).collect();
        let for_special = if finite().count() < values.len() { 3 + plus.len() } else { 0 };
        let width = texts.iter().map(String::len).fold(for_special, usize::max);
        texts.iter().map(|text| format!("{text:>width$}")).collect()
    }
}

fn special(x: f64, plus: &str) -> String {
    format!("{}{}", if x < 0.0 { "-" } else { plus }, if x.is_nan() { "nan" } else { "inf" })
}
