//! Blocks, branches and loops.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Block, Expr as Syntax, Item, Lifetime, Local, LocalInit, Pat, Result, Stmt};

use super::expr::Access;
use super::pattern::split_alternatives;
use super::{Parser, Target, refuse};
use crate::names::{self, hidden};
use crate::tree::{Node, Number, node, optional, optional_ref, statement};

/// Whether a condition binds.
fn has_let(syntax: &Syntax) -> bool {
    match syntax {
        Syntax::Binary(both) => {
            matches!(both.op, BinOp::And(_)) && (has_let(&both.left) || has_let(&both.right))
        }
        _ => matches!(syntax, Syntax::Let(_)),
    }
}

impl Parser<'_> {
    pub(super) fn flow(&mut self, syntax: &mut Syntax, at: Span) -> Result<Node> {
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
                let arm = self.arm(&mut branch.cond, &mut branch.then_branch)?;
                let otherwise = branch
                    .else_branch
                    .as_mut()
                    .map(|(_, other)| self.in_branch(|parser| parser.flow(other, at)));
                let otherwise = otherwise.transpose()?.into_iter();
                quote!(Cases(&[#arm #(, (&[], #otherwise))*]))
            }
            Syntax::Match(choice) => self.choice(choice, at)?,
            Syntax::Loop(forever) => self.targeted(&forever.label, true, |parser, label| {
                let body = parser.block(&mut forever.body, None)?;
                Ok(quote!(Loop(#label, None, &#body)))
            })?,
            Syntax::While(repeat) => self.targeted(&repeat.label, true, |parser, label| {
                let (arm, leave) = (
                    parser.arm(&mut repeat.cond, &mut repeat.body)?,
                    statement(quote!(Break(#label, None)), at),
                );
                let body = statement(quote!(Cases(&[#arm, (&[], #leave)])), at);
                Ok(quote!(Loop(#label, None, &#body)))
            })?,
            Syntax::ForLoop(each) => {
                let items = self.value(&mut each.expr)?;
                self.targeted(&each.label, true, |parser, label| {
                    let (pattern, body) = (
                        parser.pattern(&mut each.pat, false)?,
                        parser.block(&mut each.body, None)?,
                    );
                    Ok(quote!(Loop(#label, Some((&#pattern, &#items)), &#body)))
                })?
            }
            Syntax::Break(leave) => {
                let (label, value) =
                    (self.find_target(leave.label.as_ref(), at)?, self.carried(&mut leave.expr)?);
                quote!(Break(#label, #value))
            }
            Syntax::Continue(again) => {
                let label = self.find_target(again.label.as_ref(), at)?;
                quote!(Continue(#label))
            }
            Syntax::Return(leave) => {
                let value = self.carried(&mut leave.expr)?;
                self.may_have_returned = true;
                quote!(Return(#value))
            }
            _ => {
                return refuse(
                    syntax,
                    "device code lacks this kind of expression; do this part on the host",
                );
            }
        };
        Ok(statement(kind, at))
    }

    fn carried(&mut self, value: &mut Option<Box<Syntax>>) -> Result<TokenStream> {
        value.as_mut().map(|value| self.onward(value)).transpose().map(optional_ref)
    }

    fn targeted<T>(
        &mut self,
        name: &Option<syn::Label>,
        is_loop: bool,
        parse: impl FnOnce(&mut Self, Number) -> Result<T>,
    ) -> Result<T> {
        self.labels += 1;
        let (name, label) = (name.as_ref().map(|label| label.name.clone()), Number(self.labels));
        self.targets.push(Target { name, label, is_loop });
        let parsed = self.in_branch(|parser| parser.scoped(|parser| parse(parser, label)));
        self.targets.pop();
        parsed
    }

    fn find_target(&self, name: Option<&Lifetime>, at: Span) -> Result<Number> {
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

    fn arm(&mut self, condition: &mut Syntax, body: &mut Block) -> Result<TokenStream> {
        self.scoped(|parser| {
            let (conditions, body) = (
                parser.conditions(condition)?,
                parser.in_branch(|parser| parser.block(body, None))?,
            );
            Ok(quote!((&[#conditions], #body)))
        })
    }

    /// A list of conditions, each with a comma after it. A chain is taken apart if it has a `let`.
    fn conditions(&mut self, syntax: &mut Syntax) -> Result<TokenStream> {
        let binds = has_let(syntax);
        Ok(match syntax {
            Syntax::Let(test) => {
                let (subject, pattern) = (
                    self.place(&mut test.expr, Access::default())?,
                    self.pattern(&mut test.pat, true)?,
                );
                quote!(Matches(#pattern, #subject),)
            }
            Syntax::Binary(both) if binds => {
                let first = self.conditions(&mut both.left)?;
                let second = self.in_branch(|parser| parser.conditions(&mut both.right))?;
                quote!(#first #second)
            }
            _ => {
                let test = self.value(syntax)?;
                quote!(Test(#test),)
            }
        })
    }

    fn choice(&mut self, choice: &mut syn::ExprMatch, at: Span) -> Result<TokenStream> {
        let (subject, held) =
            (self.place(&mut choice.expr, Access::default())?, self.variable(None, false));
        choice.arms =
            std::mem::take(&mut choice.arms).into_iter().flat_map(split_alternatives).collect();
        let count = choice.arms.len();
        let arm = |(position, arm): (usize, &mut syn::Arm)| {
            arm.comma.get_or_insert_default();
            self.in_branch(|parser| {
                parser.scoped(|parser| {
                    let (place, pattern) = (
                        node(quote!(Local(#held)), arm.fat_arrow_token.span()),
                        parser.pattern(&mut arm.pat, true)?,
                    );
                    // rustc has seen that some arm matches.
                    let how = if position + 1 == count { quote!(Binds) } else { quote!(Matches) };
                    let guard = arm
                        .guard
                        .as_mut()
                        .map(|(_, guard)| parser.conditions(guard))
                        .transpose()?;
                    let body = parser.onward(&mut arm.body)?;
                    Ok(quote!((&[#how(#pattern, #place), #guard], #body)))
                })
            })
        };
        let arms = choice.arms.iter_mut().enumerate().map(arm).collect::<Result<Vec<_>>>()?;
        let cases = statement(quote!(Cases(&[#(#arms),*])), at);
        Ok(quote!(Block(None, &[Hold(#held, #subject)], Some(&#cases))))
    }

    pub(super) fn block(&mut self, block: &mut Block, label: Option<Number>) -> Result<Node> {
        let at = block.brace_token.span.open();
        self.scoped(|parser| {
            for statement in &mut block.stmts {
                match statement {
                    Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => {
                        parser.scopes.last_mut().expect("one is open").items.push(item.clone());
                    }
                    Stmt::Item(Item::Fn(function)) => {
 parser.scopes.last_mut().expect("one is open").functions.push(function.sig.ident.clone());
}
                    Stmt::Item(item) => {
                        let first = quote_spanned!(at=> #item).into_iter().next();
                        return refuse(first, "only functions and `const` and `use` items can be inside device code; move this one out");
                    }
                    Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) => {
                        let call = syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() };
                        *statement = Stmt::Expr(call.into(), *semi_token);
                    }
                    Stmt::Local(_) | Stmt::Expr(..) => {}
                }
            }
            let (mut statements, mut tail, count) = (Vec::new(), None, block.stmts.len());
            for (position, step) in block.stmts.iter_mut().enumerate() {
                match step {
                    Stmt::Local(local) => statements.push(parser.declaration(local)?),
                    Stmt::Expr(syntax, None) if position + 1 == count => tail = Some(parser.onward(syntax)?),
                    Stmt::Expr(syntax, semicolon) => {
                        semicolon.get_or_insert_default();
                        let expr = parser.onward(syntax)?;
                        statements.push(quote!(Run(#expr)));
                    }
                    Stmt::Item(_) | Stmt::Macro(_) => {}
                }
            }
            let (label, tail) = (optional(label), optional_ref(tail));
            Ok(statement(quote!(Block(#label, &[#(#statements),*], #tail)), at))
        })
    }

    fn declaration(&mut self, local: &mut Local) -> Result<TokenStream> {
        let at = local.let_token.span;
        let (syntax, ty) = match &mut local.pat {
            Pat::Type(typed) => (&mut *typed.pat, Some(&typed.ty)),
            untyped => (untyped, None),
        };
        let Some(LocalInit { expr, diverge, .. }) = &mut local.init else {
            let Pat::Ident(syn::PatIdent { subpat: None, .. }) = syntax else {
                return refuse(
                    syntax,
                    "device code needs a `let` for each variable that has no value yet",
                );
            };
            let (variable, probe) = (Number(self.variables.len()), self.holes.probe(syntax.span()));
            self.pattern(syntax, false)?;
            let expr = Box::new(Syntax::Verbatim(quote_spanned!(at=> #probe.any())));
            local.init = Some(LocalInit { eq_token: Default::default(), expr, diverge: None });
            let ty = self.holes.type_of(&probe);
            return Ok(quote!(Declare(#ty, #variable)));
        };
        let is_name =
            matches!(syntax, Pat::Ident(syn::PatIdent { subpat: None, .. })) && diverge.is_none();
        let value = match ty {
            None if is_name => self.value_or_function(expr)?,
            None => self.place(expr, Access::default())?,
            Some(ty) => {
                // The value may be coerced, so the probe goes around the outcome.
                let (value, name) = (self.onward(expr)?, hidden("value", at));
                **expr = Syntax::Verbatim(quote_spanned!(at=> { let #name: #ty = #expr; #name }));
                let ty = self.typed(expr, ty.span());
                node(quote!(Typed(#ty, &#value)), at)
            }
        };
        let otherwise = diverge
            .as_mut()
            .map(|(_, block)| self.in_branch(|parser| parser.flow(block, at)))
            .transpose()?;
        let (pattern, otherwise) =
            (self.pattern(syntax, otherwise.is_some())?, optional(otherwise));
        Ok(quote!(Let(#pattern, #value, #otherwise)))
    }
}
