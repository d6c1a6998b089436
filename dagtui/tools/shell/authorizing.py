"""Getting permission for a command, and deciding with it whether the command runs in the sandbox."""

from msgspec import Struct
from msgspec.structs import replace

from dagtui.settings.schema import Permissions
from dagtui.tools.context import ToolContext
from dagtui.tools.permissions.policy import RUN_COMMAND, RUN_UNCONFINED, PermissionRequest
from dagtui.workspace.sandbox.enclosure import SandboxUnavailable
from dagtui.workspace.sandbox.sandbox import Confinement


class Terms(Struct, frozen=True):
    """Once `request` is granted, the command may run: in `confinement`, or with none outside the sandbox."""

    request: PermissionRequest
    confinement: Confinement | None = None


async def authorize_command(
    context: ToolContext, request: PermissionRequest, *, unconfined: bool = False, users_own: bool = False
) -> Confinement | None:
    """Return once a command may run, with the confinement that it must run in, or raise why it may not.

    `request` is what the command needs in any mode. `unconfined` says that it asks to leave the sandbox.
    A command that is the `users_own`, as a plan file's is, asks only if it should be confined and cannot be.
    """
    approvals = context.attempt.approvals
    approvals.require_not_forbidden(request.permissions)
    if not approvals.settings.confines:
        if not users_own:
            await context.authorize(replace(request, offers_sandbox=await _should_offer(context, request)))
        # The user may have chosen the sandbox meanwhile, and that choice may be what let the command through.
        if not approvals.settings.confines:
            return None
    terms = await terms_for(context, request, unconfined=unconfined)
    if users_own and (terms.confinement or context.attempt.scope.unconfined):
        approvals.require_not_forbidden(terms.request.permissions)
    else:
        await context.authorize(terms.request)
    return terms.confinement


async def terms_for(context: ToolContext, request: PermissionRequest, *, unconfined: bool) -> Terms:
    """Give the terms on which a command would run as things stand. Nobody is asked."""
    attempt = context.attempt
    if not attempt.approvals.settings.confines:
        return Terms(request)
    if unconfined or attempt.scope.unconfined:
        return Terms(_outside(request, "It will have all your rights, and the network."))
    try:
        confinement = await attempt.sandbox.confinement()
    except SandboxUnavailable as fault:
        return Terms(_outside(request, f"The sandbox cannot be used. {fault.cause}"))
    # The sandbox itself keeps a command from what the guards would ask about, and gives it its own /tmp.
    unguarded = tuple(permission for permission in request.permissions if not permission.guards)
    return Terms(replace(request, permissions=unguarded), confinement)


async def _should_offer(context: ToolContext, request: PermissionRequest) -> bool:
    """The sandbox is offered where it works, with a question about a command that it would do away with."""
    approvals = context.attempt.approvals
    asks = approvals.interactive and approvals.settings.permissions in (Permissions.ASK, Permissions.EDIT)
    return asks and bool(approvals.unmet(request.permissions)) and await context.attempt.sandbox.works()


def _outside(request: PermissionRequest, why: str) -> PermissionRequest:
    """Each simple command needs `run_unconfined` as well as `run_command`, whose deny rules still hold."""
    leaving = (
        replace(permission, tool=RUN_UNCONFINED, rule=permission.rule.replace(RUN_COMMAND, RUN_UNCONFINED, 1))
        for permission in request.permissions
        if permission.tool == RUN_COMMAND
    )
    permissions = (*request.permissions, *leaving)
    return replace(request, action=f"{request.action} outside the sandbox", permissions=permissions, why=why)
