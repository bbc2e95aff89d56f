// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import "./Base.sol";

/// Its transfer returns nothing, as some old tokens' do, or false, and may first make a call.
contract OddToken {
    mapping(address => uint256) public balanceOf;
    bool private failing;
    bytes private callback;
    bytes4 public callbackError;

    function set(address holder, bool failing_, bytes calldata callback_) external {
        (balanceOf[holder], failing, callback) = (FUNDS, failing_, callback_);
    }

    function transfer(address to, uint256 amount) external {
        if (failing) {
            assembly {
                mstore(0, 0)
                return(0, 32)
            }
        }
        bytes memory data = callback;
        delete callback;
        if (data.length > 0) {
            (, bytes memory reason) = msg.sender.call(data);
            callbackError = bytes4(reason);
        }
        balanceOf[msg.sender] -= amount;
        balanceOf[to] += amount;
    }
}

contract TokensTest is Base {
    bytes4 private constant REENTERED = bytes4(keccak256("ReentrancyGuardReentrantCall()"));
    bytes4 private constant TRANSFER_FAILED = bytes4(keccak256("SafeERC20FailedOperation(address)"));
    OddToken private odd;

    function setUp() public override {
        super.setUp();
        odd = new OddToken();
        deploy(address(odd), START);
        odd.set(address(rewards), false, "");
        publish(600, 0);
    }

    function test_aTokenThatReturnsNothingPays() public {
        claim(ALICE, 600, 0);
        by(OWNER).take(400);
        vm.assertEq(token.balanceOf(ALICE), 600);
        vm.assertEq(token.balanceOf(OWNER), 400);
    }

    function test_aTransferThatReturnsFalseIsNotCountedAsPaid() public {
        odd.set(address(rewards), true, "");
        refused(TRANSFER_FAILED, address(odd));
        claim(ALICE, 600, 0);
        refused(TRANSFER_FAILED, address(odd));
        by(OWNER).take(1);
    }

    function test_aTokenCannotClaimDuringAClaim() public {
        bytes32[] memory proof = new bytes32[](1);
        proof[0] = leaf(BOB, 0);
        claimWith(abi.encodeCall(rewards.claim, (ALICE, 600, proof)));
    }

    // Midway through a claim, its amount is both in the balance and counted as claimed.
    function test_aTokenCannotProposeDuringAClaim() public {
        by(OWNER).setPublisher(address(odd));
        claimWith(abi.encodeCall(rewards.propose, ("unfunded", FUNDS + 600, 0)));
    }

    function test_aTokenCannotTakeDuringAClaim() public {
        by(OWNER).transferOwnership(address(odd));
        by(address(odd)).acceptOwnership();
        claimWith(abi.encodeCall(rewards.take, (400)));
    }

    function claimWith(bytes memory callback) private {
        odd.set(address(rewards), false, callback);
        claim(ALICE, 600, 0);
        vm.assertEq(odd.callbackError(), REENTERED);
        vm.assertEq(token.balanceOf(address(rewards)), 400);
    }
}
