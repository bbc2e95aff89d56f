// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import "./Base.sol";

contract ProposingTest is Base {
    function test_aRootIsPendingAndThenMaturesByTimeAlone() public {
        bytes32 root = tree(10, 20);
        uint256 time = START + 1 days;
        vm.expectEmit();
        emit Rewards.Proposed(root, 30, ~root, time + DELAY);
        propose(10, 20);

        Rewards.Root memory expected = Rewards.Root(root, 30, uint48(time), uint48(time + DELAY), ~root);
        vm.assertEq(keccak256(abi.encode(rewards.rootAt(0))), keccak256(abi.encode(expected)));
        skip(DELAY - 1);
        expectRoots(root, 0, 0);
        skip(1);
        expectRoots(0, root, 0);
        bytes32 second = propose(11, 20);
        expectRoots(second, root, 0);
        skip(DELAY);
        expectRoots(0, second, root);
        expectRoots(propose(12, 20), second, root);
        refused(Rewards.NoRootAt.selector, 3, 3);
        rewards.rootAt(3);
    }

    function test_oneRootIsPendingAtATime() public {
        bytes32 root = propose(10, 20);
        skip(DELAY - 1);
        refused(Rewards.RootPending.selector, uint256(root), START + 1 days + DELAY);
        propose(11, 20);
    }

    function test_aRootThatStandsIsNotProposedAgain() public {
        bytes32 root = publish(10, 20);
        publish(20, 10);
        publish(15, 15);
        refused(Rewards.RootExists.selector, root);
        propose(10, 20);
    }

    function test_aTotalMayStayButNotFall() public {
        publish(10, 20);
        refused(Rewards.TotalFalls.selector, 29, 30);
        propose(10, 19);
        propose(11, 19);
    }

    function test_aTotalOneAboveTheFundingShowsAShortfallOfOne() public {
        refused(Rewards.Underfunded.selector, 1_001, 1);
        propose(1_000, 1);
        propose(999, 1);
    }

    function test_whatWasClaimedCountsAsFunding() public {
        publish(600, 0);
        claim(ALICE, 600, 0);
        refused(Rewards.Underfunded.selector, 1_001, 1);
        propose(600, 401);
        propose(600, 400);
    }

    function testFuzz_emissionCountsFromTheStartAndThenFromTheLastProposal(uint96 perDay, uint24 a, uint24 b) public {
        token.transfer(address(rewards), 2 ** 200);
        by(OWNER).setEmission(perDay);
        skip(a);
        uint256 first = perDay * (1 days + uint256(a)) / 1 days;
        refused(Rewards.EmissionExceeded.selector, first + 1, first);
        propose(first, 1);
        // What the first root leaves unused is not carried on.
        publish(first / 2, 0);
        skip(b);
        uint256 second = first / 2 + perDay * (DELAY + uint256(b)) / 1 days;
        refused(Rewards.EmissionExceeded.selector, second + 1, second);
        by(PUBLISHER).propose("second", second + 1, 0);
        by(PUBLISHER).propose("second", second, 0);
    }

    function test_nothingIsEmittedBeforeTheStart() public {
        deploy(address(token), START + 2 days);
        refused(Rewards.EmissionExceeded.selector, 1, 0);
        propose(1, 0);
    }

    function test_theWidestTotalsAreStoredWhole() public {
        token.transfer(address(rewards), 2 ** 200);
        by(OWNER).setEmission(type(uint128).max);
        vm.warp(2 ** 48 - 1 days);
        by(PUBLISHER).propose("first", 2 ** 159, 0);
        vm.assertEq(rewards.rootAt(0).total, 2 ** 159);
    }

    function test_aNewDelayLeavesAPendingRootItsOwnWait() public {
        bytes32 root = propose(10, 20);
        by(OWNER).setDelay(0);
        skip(DELAY - 1);
        expectRoots(root, 0, 0);
        skip(1);
        expectRoots(0, propose(11, 20), root);
        claim(ALICE, 11, 20);
    }

    function test_aLongerDelayDoesNotTakeBackAMaturedRoot() public {
        bytes32 root = publish(10, 20);
        by(OWNER).setDelay(30 days);
        expectRoots(0, root, 0);
    }

    function test_nothingIsProposedWhilePaused() public {
        by(GUARDIAN).pause();
        vm.expectRevert(PAUSED);
        propose(10, 20);
    }

    function expectRoots(bytes32 pending, bytes32 current, bytes32 previous) private view {
        Rewards.State memory state = rewards.state();
        vm.assertEq(state.pending.root, pending);
        vm.assertEq(state.current.root, current);
        vm.assertEq(state.previous.root, previous);
    }
}
