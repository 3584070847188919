"""Asking a person for approval through the client's elicitation form."""

import logging
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from reins_mcp.safety.approvals import Ticket

logger = logging.getLogger(__name__)

_KEY = "approve"
# Some clients accept a form without showing it. With a required field and no default, that is no yes.
_SCHEMA = {
    "type": "object",
    "properties": {_KEY: {"type": "boolean", "title": "I approve, and it is safe around the robot"}},
    "required": [_KEY],
}


class Form:
    """The approval form (MCP elicitation) of one tool call.

    With an older protocol version, the server sends the client a request and waits for the answer. With a
    newer one, the server must reply to the call with `request`. The client then repeats the call with the
    person's answer and its token, neither of which the model can set.
    """

    def __init__(self, context: ServerRequestContext[Any], params: types.CallToolRequestParams) -> None:
        self.request: types.InputRequiredResult | None = None
        self._context = context
        self._params = params

    async def ask(self, ticket: Ticket) -> bool:
        """Return whether the person approved in the client's form.

        False also if the client has no forms, or if `request` has been set and the answer is still to come.
        """
        capabilities = self._context.session.client_capabilities
        declared = capabilities.elicitation if capabilities else None
        if declared is None or (declared.form is None and declared.url is not None):
            return False
        message = f"{ticket.summary}\n\n{ticket.decision.reason}"
        if self._context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            return await self._send(message)
        if self._params.request_state == ticket.token:
            return _is_yes((self._params.input_responses or {}).get(_KEY))
        form = types.ElicitRequest(
            params=types.ElicitRequestFormParams(message=message, requested_schema=_SCHEMA)
        )
        self.request = types.InputRequiredResult(input_requests={_KEY: form}, request_state=ticket.token)
        return False

    async def _send(self, message: str) -> bool:
        try:
            return _is_yes(
                await self._context.session.elicit_form(message, _SCHEMA, self._context.request_id)
            )
        except (MCPError, ValidationError) as error:
            logger.info("The client did not show the form: %s", error)
            return False


def _is_yes(answer: object) -> bool:
    return (
        isinstance(answer, types.ElicitResult)
        and answer.action == "accept"
        and (answer.content or {}).get(_KEY) is True
    )
