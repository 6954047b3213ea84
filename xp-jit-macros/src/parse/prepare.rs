//! What is seen to before parsing: signatures, attributes, and the traces of `macro_rules!`.

use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Expr, ExprParen, Item, Result, Signature, Stmt, Type};

use super::refuse;
use crate::options::Options;

/// rustc would forget that a macro's `$e` is one operand, so it gets parentheses.
pub(crate) fn keep_groups(item: &mut Item) {
    struct Groups;
    impl VisitMut for Groups {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            visit_mut::visit_expr_mut(self, expr);
            let Expr::Group(group) = expr else { return };
            if let Expr::Binary(_)
            | Expr::Cast(_)
            | Expr::Range(_)
            | Expr::Unary(_)
            | Expr::Reference(_) = *group.expr
            {
                let inner = group.expr.clone();
                *expr =
                    ExprParen { attrs: Vec::new(), paren_token: Default::default(), expr: inner }
                        .into();
            }
        }
    }
    Groups.visit_item_mut(item);
}

/// Makes each function within the item a device function too.
pub(crate) fn mark_nested_functions(item: &mut Item, options: &Options) {
    struct Nested(Attribute);
    impl VisitMut for Nested {
        fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
            let is_marked = |attr: &Attribute| {
                attr.path().segments.last().is_some_and(|last| last.ident == "device")
            };
            match statement {
                Stmt::Item(Item::Fn(function)) if !function.attrs.iter().any(is_marked) => {
                    function.attrs.insert(0, self.0.clone())
                }
                Stmt::Item(_) => {}
                _ => visit_mut::visit_stmt_mut(self, statement),
            }
        }

        // The host evaluates these.
        fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}
    }
    let Options { private, root, .. } = options;
    Nested(syn::parse_quote!(#[#private::device(crate = #root)])).visit_item_mut(item);
}

/// `callable` tells which parameters take closures, and `may_take_closures` whether any can.
pub(super) fn check(
    signature: &mut Signature,
    body: &mut Block,
    callable: &[Option<Type>],
    may_take_closures: bool,
) -> Result<()> {
    if let Some(word) = signature.asyncness {
        return refuse(
            word,
            "device code cannot be `async`; a launch does not wait anyway, so remove the word",
        );
    }
    let mut search = Search(None);
    for (input, callable) in signature.inputs.iter_mut().zip(callable) {
        match callable {
            None => search.visit_fn_arg_mut(input),
            Some(_) if may_take_closures => {}
            Some(_) => {
                return refuse(
                    input,
                    "a closure of the host's cannot run on the device; move this code into a `#[device]` function, and pass that a closure from here",
                );
            }
        }
    }
    search.visit_return_type_mut(&mut signature.output);
    search.visit_block_mut(body);
    search.0.map_or(Ok(()), Err)
}

struct Search(Option<Error>);

impl VisitMut for Search {
    fn visit_attribute_mut(&mut self, attr: &mut Attribute) {
        if attr.path().is_ident("cfg") {
            let message =
                "device code cannot have `#[cfg]` inside; write `if cfg!(..)`, or two functions";
            self.0.get_or_insert(Error::new_spanned(attr, message));
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        let message = match ty {
            Type::ImplTrait(_) => {
                "device code has `impl Trait` only for a parameter that takes a closure; name a type parameter, as in `<T: Float>`"
            }
            Type::TraitObject(_) => "device code has no trait objects; use a type parameter",
            Type::BareFn(_) => {
                "device code has function pointers only as parameters; use an enum, or call a `#[device]` function by its name"
            }
            Type::Ptr(_) => "device code has no raw pointers; use a reference or a slice",
            _ => return visit_mut::visit_type_mut(self, ty),
        };
        self.0.get_or_insert(Error::new_spanned(ty, message));
    }

    /// The host evaluates constants, so they may hold anything; and a function within is checked by itself.
    fn visit_item_mut(&mut self, _: &mut Item) {}
}
