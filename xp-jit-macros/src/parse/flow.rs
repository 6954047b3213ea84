//! Blocks, branches and loops.

use proc_macro2::Span;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{BinOp, Block, Expr as Syntax, Item, Lifetime, Local, LocalInit, Pat, Result, Stmt};

use super::expr::Access;
use super::{Parser, Target, node, refuse};
use crate::ir::{Arm, Condition, Expr, Kind, Label, Pattern, Statement};
use crate::names::{self, hidden};

/// Whether a condition binds.
pub(super) fn has_let(syntax: &Syntax) -> bool {
    match syntax {
        Syntax::Binary(both) => {
            matches!(both.op, BinOp::And(_)) && (has_let(&both.left) || has_let(&both.right))
        }
        _ => matches!(syntax, Syntax::Let(_)),
    }
}

impl Parser<'_> {
    pub(super) fn flow(&mut self, syntax: &mut Syntax, at: Span) -> Result<Expr> {
        let kind = match syntax {
            Syntax::Block(syn::ExprBlock { label: name @ Some(_), block, .. }) => {
                return self
                    .targeted(name, false, |parser, label| parser.block(block, Some(label)));
            }
            Syntax::Block(inner) => return self.block(&mut inner.block, None),
            Syntax::Unsafe(inner) => {
                let outside = std::mem::replace(&mut self.is_unsafe, true);
                let block = self.block(&mut inner.block, None);
                self.is_unsafe = outside;
                return block;
            }
            Syntax::If(branch) => {
                let mut arms = vec![self.arm(&mut branch.cond, &mut branch.then_branch)?];
                if let Some((_, otherwise)) = &mut branch.else_branch {
                    match self.flow(otherwise, at)? {
                        Expr { kind: Kind::Cases(others), .. } => arms.extend(others),
                        body => arms.push(Arm { conditions: Vec::new(), body }),
                    }
                }
                Kind::Cases(arms)
            }
            Syntax::Match(choice) => self.choice(choice, at)?,
            Syntax::Loop(forever) => self.targeted(&forever.label, true, |parser, label| {
                Ok(Kind::Loop {
                    label,
                    over: None,
                    body: parser.block(&mut forever.body, None)?.into(),
                })
            })?,
            Syntax::While(repeat) => self.targeted(&repeat.label, true, |parser, label| {
                let leave =
                    Arm { conditions: Vec::new(), body: node(Kind::Break(label, None), at) };
                let arms = vec![parser.arm(&mut repeat.cond, &mut repeat.body)?, leave];
                Ok(Kind::Loop { label, over: None, body: node(Kind::Cases(arms), at).into() })
            })?,
            Syntax::ForLoop(each) => {
                let items = self.value(&mut each.expr)?.into();
                self.targeted(&each.label, true, |parser, label| {
                    let over = Some((parser.pattern(&mut each.pat, false)?, items));
                    Ok(Kind::Loop { label, over, body: parser.block(&mut each.body, None)?.into() })
                })?
            }
            Syntax::Break(leave) => {
                let label = self.find_target(leave.label.as_ref(), at)?;
                Kind::Break(label, self.carried(&mut leave.expr)?)
            }
            Syntax::Continue(again) => Kind::Continue(self.find_target(again.label.as_ref(), at)?),
            Syntax::Return(leave) if !self.may_return => {
                return refuse(
                    leave.return_token,
                    "a fused function cannot `return` from within a macro; move this out of it",
                );
            }
            Syntax::Return(leave) => Kind::Return(self.carried(&mut leave.expr)?),
            _ => {
                return refuse(
                    syntax,
                    "device code lacks this kind of expression; do this part on the host",
                );
            }
        };
        Ok(node(kind, at))
    }

    fn carried(&mut self, value: &mut Option<Box<Syntax>>) -> Result<Option<Box<Expr>>> {
        value.as_mut().map(|value| self.onward(value).map(Box::new)).transpose()
    }

    fn targeted<T>(
        &mut self,
        name: &Option<syn::Label>,
        is_loop: bool,
        parse: impl FnOnce(&mut Self, Label) -> Result<T>,
    ) -> Result<T> {
        self.labels += 1;
        let (name, label) = (name.as_ref().map(|label| label.name.clone()), self.labels);
        self.targets.push(Target { name, label, is_loop });
        let parsed = self.scoped(|parser| parse(parser, label));
        self.targets.pop();
        parsed
    }

    fn find_target(&self, name: Option<&Lifetime>, at: Span) -> Result<Label> {
        let found = match name {
            Some(name) => {
                let named = self
                    .targets
                    .iter()
                    .filter_map(|target| Some((&target.name.as_ref()?.ident, target)));
                names::resolve(&name.ident, named)
            }
            None => self.targets.iter().rfind(|target| target.is_loop),
        };
        let found = found.map(|target| target.label);
        found.ok_or_else(|| {
            syn::Error::new(
                at,
                "no loop around this has that label; use `return` to leave the function",
            )
        })
    }

    fn arm(&mut self, condition: &mut Syntax, body: &mut Block) -> Result<Arm> {
        self.scoped(|parser| {
            let conditions = parser.conditions(condition)?;
            Ok(Arm { conditions, body: parser.block(body, None)? })
        })
    }

    /// Takes a chain apart if it has a `let`.
    fn conditions(&mut self, syntax: &mut Syntax) -> Result<Vec<Condition>> {
        let binds = has_let(syntax);
        Ok(match syntax {
            Syntax::Let(test) => {
                let subject = self.place(&mut test.expr, Access::default())?;
                vec![Condition::Matches(self.pattern(&mut test.pat, true)?, subject)]
            }
            Syntax::Binary(both) if binds => {
                let mut conditions = self.conditions(&mut both.left)?;
                conditions.extend(self.conditions(&mut both.right)?);
                conditions
            }
            _ => vec![Condition::Test(self.value(syntax)?)],
        })
    }

    fn choice(&mut self, choice: &mut syn::ExprMatch, at: Span) -> Result<Kind> {
        let subject = self.place(&mut choice.expr, Access::default())?;
        let name = self.fresh(&hidden("subject", at));
        let arm = |arm: &mut syn::Arm| {
            arm.comma.get_or_insert_default();
            self.scoped(|parser| {
                let subject = node(
                    Kind::Local { name: name.clone(), mutable: true },
                    arm.fat_arrow_token.span(),
                );
                let mut conditions =
                    vec![Condition::Matches(parser.pattern(&mut arm.pat, true)?, subject)];
                if let Some((_, guard)) = &mut arm.guard {
                    conditions.extend(parser.conditions(guard)?);
                }
                Ok(Arm { conditions, body: parser.onward(&mut arm.body)? })
            })
        };
        let arms = choice.arms.iter_mut().map(arm).collect::<Result<_>>()?;
        let tail = Some(node(Kind::Cases(arms), at).into());
        Ok(Kind::Block { label: None, statements: vec![Statement::Hold(name, subject)], tail })
    }

    pub(super) fn block(&mut self, block: &mut Block, label: Option<Label>) -> Result<Expr> {
        let at = block.brace_token.span.open();
        self.scoped(|parser| {
            for statement in &mut block.stmts {
                match statement {
                    Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => {
                        parser.scopes.last_mut().expect("one is open").items.push(item.clone());
                    }
                    Stmt::Item(item) => {
                        let first = quote_spanned!(at=> #item).into_iter().next();
                        return refuse(first, "only `const` and `use` items can be inside device code; move this one out");
                    }
                    Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) => {
                        let call = syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() };
                        *statement = Stmt::Expr(call.into(), *semi_token);
                    }
                    Stmt::Local(_) | Stmt::Expr(..) => {}
                }
            }
            let (mut statements, mut tail, count) = (Vec::new(), None, block.stmts.len());
            let mut watches = Vec::new();
            for (position, statement) in block.stmts.iter_mut().enumerate() {
                match statement {
                    Stmt::Local(local) => {
                        let known = parser.scopes.last().expect("one is open").variables.len();
                        statements.push(parser.declaration(local)?);
                        watches.extend(parser.watch_variables(known).map(|watch| (position + 1, watch)));
                    }
                    Stmt::Expr(syntax, None) if position + 1 == count => tail = Some(parser.onward(syntax)?.into()),
                    Stmt::Expr(syntax, semicolon) => {
                        semicolon.get_or_insert_default();
                        statements.push(Statement::Run(parser.onward(syntax)?));
                    }
                    Stmt::Item(_) | Stmt::Macro(_) => {}
                }
            }
            for (position, watch) in watches.into_iter().rev() {
                block.stmts.insert(position, Stmt::Expr(Syntax::Verbatim(watch), None));
            }
            Ok(node(Kind::Block { label, statements, tail }, at))
        })
    }

    fn declaration(&mut self, local: &mut Local) -> Result<Statement> {
        let at = local.let_token.span;
        let (syntax, ty) = match &mut local.pat {
            Pat::Type(typed) => (&mut *typed.pat, Some(&typed.ty)),
            untyped => (untyped, None),
        };
        let Some(LocalInit { expr, diverge, .. }) = &mut local.init else {
            let Pattern::Bind { name, and: None, .. } = self.pattern(syntax, false)? else {
                return refuse(
                    syntax,
                    "device code needs a `let` for each variable that has no value yet",
                );
            };
            let probe = self.holes.probe(syntax.span());
            let expr = Box::new(Syntax::Verbatim(quote_spanned!(at=> #probe.any())));
            local.init = Some(LocalInit { eq_token: Default::default(), expr, diverge: None });
            return Ok(Statement::Declare(self.holes.type_of(&probe), name));
        };
        let is_name =
            matches!(syntax, Pat::Ident(syn::PatIdent { subpat: None, .. })) && diverge.is_none();
        let value = match ty {
            None if is_name => self.value(expr)?,
            None => self.place(expr, Access::default())?,
            Some(ty) => {
                // The value may be coerced, so the probe goes around the outcome.
                let (value, name) = (self.onward(expr)?, hidden("value", at));
                **expr = Syntax::Verbatim(quote_spanned!(at=> { let #name: #ty = #expr; #name }));
                let value = node(Kind::Typed(self.typed(expr, ty.span()), value.into()), at);
                if is_name { value } else { node(Kind::Temporary(value.into(), None), at) }
            }
        };
        let otherwise = diverge.as_mut().map(|(_, block)| self.flow(block, at)).transpose()?;
        Ok(Statement::Let { pattern: self.pattern(syntax, otherwise.is_some())?, value, otherwise })
    }
}
