//! What is seen to before parsing: signatures, attributes, and the traces of `macro_rules!`.

use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Expr, ExprParen, Item, Result, Signature, Type};

use super::refuse;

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

pub(super) fn check(signature: &mut Signature, body: &mut Block) -> Result<()> {
    if let Some(word) = signature.asyncness {
        return refuse(
            word,
            "device code cannot be `async`; a launch does not wait anyway, so remove the word",
        );
    }
    let mut search = Search(None);
    search.visit_signature_mut(signature);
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
                "device code has no `impl Trait`; name a type parameter, as in `<T: Float>`"
            }
            Type::TraitObject(_) => "device code has no trait objects; use a type parameter",
            Type::BareFn(_) => {
                "device code has no function pointers; call a `#[device]` function by its name"
            }
            Type::Ptr(_) => "device code has no raw pointers; use a reference or a slice",
            _ => return visit_mut::visit_type_mut(self, ty),
        };
        self.0.get_or_insert(Error::new_spanned(ty, message));
    }

    /// The host evaluates constants, so they may hold anything.
    fn visit_item_const_mut(&mut self, _: &mut syn::ItemConst) {}
}
