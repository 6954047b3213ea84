//! A pattern is a test, and then bindings. As in Rust, both look through references.

use xp_ir::{Binary, Type, Value};

use super::Lowering;
use super::enums::member_position;
use super::places::Place;
use crate::front::rust::tree::{Bound, Pattern, Variable};
use crate::{Result, bail};

/// One of the tests that a pattern is made of. It gives `None` if it cannot fail.
type Test<'t, 'a> = Box<dyn FnOnce(&mut Lowering<'a>) -> Result<Option<Value>> + 't>;

impl Pattern {
    /// The number of patterns right within a pattern that takes a value apart.
    fn part_count(&self) -> usize {
        match self {
            Self::Fields(_, fields) => fields.len(),
            Self::Items(items, _) => items.len(),
            Self::Present(_) => 1,
            _ => 0,
        }
    }

    fn may_fail(&self) -> bool {
        match self {
            Self::Any | Self::Bind(_, None) => false,
            Self::Bind(_, Some(inner)) | Self::Behind(inner) => inner.may_fail(),
            // A name may be that of a variant.
            Self::Fields("", fields) => fields.iter().any(|field| field.1.may_fail()),
            Self::Either(cases) => cases.iter().all(Self::may_fail),
            _ => true,
        }
    }
}

impl<'a> Lowering<'a> {
    /// One of the patterns within another, and the place that it is matched against.
    fn pattern_part(
        &mut self,
        pattern: &Pattern,
        whole: &Place,
        at: usize,
    ) -> Result<(&'static Pattern, Place)> {
        Ok(match *pattern {
            Pattern::Fields(name, fields) => {
                let position = member_position(&self.type_at(whole), name, fields[at].0)?;
                (&fields[at].1, self.part(whole, position)?)
            }
            Pattern::Items(items, _) => (&items[at], self.known_item(whole, at)?),
            Pattern::Present(inner) => (inner, self.part(whole, 1)?),
            _ => unreachable!("it has no parts"),
        })
    }

    /// Runs each test only if those before it have held.
    fn all<'t>(&mut self, mut tests: std::vec::IntoIter<Test<'t, 'a>>) -> Result<Option<Value>> {
        let Some(first) = tests.next() else { return Ok(None) };
        match first(self)? {
            Some(holds) if tests.len() > 0 => self
                .and(holds, |this| Ok(this.all(tests)?.unwrap_or_else(|| this.constant(true))))
                .map(Some),
            Some(holds) => Ok(Some(holds)),
            None => self.all(tests),
        }
    }

    /// Whether the place matches, or `None` if it always does.
    pub(super) fn test(&mut self, pattern: &Pattern, place: Place) -> Result<Option<Value>> {
        match pattern {
            _ if !pattern.may_fail() => return Ok(None),
            Pattern::Bind(_, Some(inner)) => return self.test(inner, place),
            Pattern::Behind(inner) => {
                let place = self.read(&place).and_then(|reference| self.dereferenced(reference))?;
                return self.test(inner, place);
            }
            Pattern::Either(cases) => return self.any(cases, &place).map(Some),
            _ => {}
        }
        let (place, mut tests) = (&self.behind_references(place)?, Vec::<Test>::new());
        match pattern {
            Pattern::Compare(comparisons) => {
                tests.extend(comparisons.iter().map(|(operator, bound)| -> Test {
                    Box::new(move |this| {
                        let value = this.read(place)?;
                        let bound = match bound {
                            Bound::Integer(bits) => this.number(this.ty(value), *bits)?,
                            Bound::Known(hole) => this.constant(this.hole_constant(*hole)),
                        };
                        this.operator(*operator, value, bound).map(Some)
                    })
                }))
            }
            Pattern::Items(items, has_more) if matches!(place, Place::Items(_)) => {
                tests.push(Box::new(move |this| {
                    let (len, count) = (this.read_part(place, 1)?, this.constant(items.len()));
                    this.binary(if *has_more { Binary::Ge } else { Binary::Eq }, len, count)
                        .map(Some)
                }))
            }
            Pattern::Fields(name, _) if !self.type_at(place).variants().is_empty() => {
                tests.push(Box::new(move |this| this.is_variant(place, name).map(Some)));
            }
            Pattern::Fields(name, [])
                if !matches!(self.type_at(place), Type::Struct(_) | Type::Tuple(_)) =>
            {
                bail!(
                    Definition,
                    "`{name}` is written like a variant; in a pattern, a constant's name has only capitals"
                )
            }
            Pattern::Present(_) | Pattern::Absent => {
                tests.push(Box::new(move |this| {
                    this.is_some(place, matches!(pattern, Pattern::Present(_))).map(Some)
                }));
            }
            _ => {}
        }
        let inner = |at: usize| match *pattern {
            Pattern::Fields(_, fields) => &fields[at].1,
            Pattern::Items(items, _) => &items[at],
            Pattern::Present(inner) => inner,
            _ => unreachable!("it has no parts"),
        };
        tests.extend((0..pattern.part_count()).filter(|&at| inner(at).may_fail()).map(
            |at| -> Test {
                Box::new(move |this| {
                    this.pattern_part(pattern, place, at)
                        .and_then(|(inner, part)| this.test(inner, part))
                })
            },
        ));
        self.all(tests.into_iter())
    }

    fn any(&mut self, cases: &[Pattern], place: &Place) -> Result<Value> {
        let first = self.test(&cases[0], place.clone())?.unwrap_or_else(|| self.constant(true));
        if cases.len() == 1 {
            Ok(first)
        } else {
            self.or(first, |this| this.any(&cases[1..], place))
        }
    }

    /// Binds the variables of a pattern that the place matches.
    pub(super) fn bind(&mut self, pattern: &Pattern, place: Place) -> Result<()> {
        self.bind_within(pattern, place, false)
    }

    /// With `by_reference`, the way here has led through a reference that the pattern does not show.
    fn bind_within(&mut self, pattern: &Pattern, place: Place, by_reference: bool) -> Result<()> {
        match pattern {
            Pattern::Bind(variable, inner) => {
                // A variable that is declared `mut` takes a copy all the same.
                let borrows = by_reference && !self.tree.variables[*variable].1;
                let value = if borrows { self.borrow(&place)? } else { self.read(&place)? };
                self.define(*variable, value)?;
                inner.map_or(Ok(()), |inner| self.bind_within(inner, place, by_reference))
            }
            Pattern::Behind(inner) => {
                let place = self.read(&place).and_then(|reference| self.dereferenced(reference))?;
                self.bind_within(inner, place, false)
            }
            _ if pattern.part_count() == 0 => Ok(()),
            _ => {
                let by_reference = by_reference || self.holds_reference(&place);
                let whole = self.behind_references(place)?;
                (0..pattern.part_count()).try_for_each(|at| {
                    let (inner, part) = self.pattern_part(pattern, &whole, at)?;
                    self.bind_within(inner, part, by_reference)
                })
            }
        }
    }

    /// An array gets a variable even if it is immutable, since indexing it would otherwise copy it each time.
    fn define(&mut self, variable: Variable, value: Value) -> Result<()> {
        let (name, is_mutable) = self.tree.variables[variable];
        let has_array = |ty: &Type| ty.contains(&|part| matches!(part, Type::Array(..)));
        let needs_address = is_mutable
            || (!matches!(self.ty(value), Type::View { .. }) && has_array(&self.ty(value)));
        let named = if needs_address { self.variable(value)? } else { value };
        if !name.is_empty() {
            self.builder.name(named, name);
        }
        self.variables[variable] =
            Some(if needs_address { Place::Memory(named) } else { Place::Value(named) });
        Ok(())
    }
}
