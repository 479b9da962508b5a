"""The errors that the gate answers with."""

STATUS = {"InternalServiceException": 500, "ServiceUnavailable": 503}


class Refusal(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code, self.message, self.status = code, message, STATUS.get(code, 400)

    @classmethod
    def of(cls, error):
        """From one of these or one of moto's."""
        return error if isinstance(error, cls) else cls(error.error_type, error.message)

    def detail(self):
        """As one failed item of a batch spells it."""
        return {"ErrorCode": self.code, "ErrorMessage": self.message}


def invalid(message):
    return Refusal("InvalidInputException", message)


def missing(what):
    return Refusal("EntityNotFoundException", f"{what} not found.")
